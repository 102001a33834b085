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
  c_args: '-ffunction-sections',
  pic: true)
internals_dep = declare_dependency(
  link_with: internals, include_directories: includes, dependencies: libraries)

shared = library('mmd_dist',
  link_whole: internals,
  dependencies: libraries,
  link_args: cc.get_supported_link_arguments('-Wl,--gc-sections'),
  version: meson.project_version(),
  install: true)
install_headers('../include/mmd_dist/mmd_dist.h', subdir: 'mmd_dist')

program = executable('mmd_dist', cli_sources,
  c_args: '-DCOMMAND_NAMES=' + commands,
  dependencies: [internals_dep, dependency('popt')],
  install: true)
