includes = include_directories('.', '../include')

c_files = ['find', '-name', '*.c', '-printf', '%P\n']
sources = []
cli_sources = []
commands = ''
foreach path : run_command(c_files, check: true).stdout().split()
  if path.startswith('cli/')
    cli_sources += path
  else
    sources += path
  endif
endforeach
foreach name : ['kmm', 'mmd', 'train', 'predict', 'mask', 'inspect', 'convert', 'generate']
  if cli_sources.contains('cli/' + name + '.c')
    commands += 'X(' + name + ')'
  endif
endforeach

internals = static_library('mmd_dist_internals', sources,
  include_directories: includes,
  dependencies: libraries,
  gnu_symbol_visibility: 'hidden',
  pic: true)
internals_dep = declare_dependency(
  link_with: internals, include_directories: includes, dependencies: libraries)

program = executable('mmd_dist', cli_sources,
  c_args: '-DCOMMAND_NAMES=' + commands,
  dependencies: [internals_dep, dependency('popt')],
  install: true)
