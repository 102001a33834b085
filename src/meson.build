includes = include_directories('.', '../include')

sources = []
cli_sources = []
foreach module : [
  'base', 'kernel', 'qp', 'nn', 'comm', 'store', 'job', 'text', 'table', 'encode', 'stats', 'solve',
  'tree', 'boost', 'mmd', 'kmm', 'model', 'train', 'estimate', 'monitor', 'judge', 'report',
  'commands', 'api', 'cli',
]
  subdir(module)
endforeach

internals = static_library('mmd_dist_internals', sources,
  include_directories: includes,
  dependencies: libraries,
  gnu_symbol_visibility: 'hidden',
  c_args: '-ffunction-sections',
  pic: true)

# A wheel keeps the program and its companions in the Python package.
bindir = get_option('bindir')
companions = get_option('libdir') / 'mmd_dist'
if get_option('wheel')
  companions = import('python').find_installation(pure: false).get_install_dir() / 'mmd_dist'
  bindir = companions
endif

executable('mmd_dist_h5_trial', 'store/h5_trial_main.c',
  include_directories: includes,
  link_with: internals,
  dependencies: libraries,
  install: true,
  install_dir: companions)

# After a target in C, because tools take the build's compiler from its first command.
subdir('table/parquet')

leak_filter = []
if get_option('b_sanitize').contains('address')
  leak_filter = static_library('leak_filter', '../tests/support/leaks.c', dependencies: mpi)
endif
internals_dep = declare_dependency(
  link_with: [internals, leak_filter], include_directories: includes, dependencies: libraries)

cli_dep = declare_dependency(dependencies: [internals_dep, dependency('popt')])
cli = static_library('mmd_dist_cli', cli_sources, dependencies: cli_dep)
program = executable('mmd_dist', 'cli/main.c', link_whole: cli, dependencies: cli_dep,
  install: true, install_dir: bindir)

subdir('python')
if get_option('wheel')
  subdir_done()
endif

shared = shared_library('mmd_dist',
  link_whole: internals,
  dependencies: libraries,
  link_args: cc.get_supported_link_arguments('-Wl,--gc-sections'),
  version: meson.project_version(),
  install: true)
install_headers('../include/mmd_dist/mmd_dist.h', subdir: 'mmd_dist')

import('pkgconfig').generate(shared,
  description: 'Kernel Mean Matching and the Maximum Mean Discrepancy; compile with mpicc')

alias_target('program', program, parquet_module)

if meson.can_run_host_binaries()
  manual = executable('manual', 'cli/manual.c', link_with: cli, dependencies: cli_dep)
  custom_target(input: 'cli/mmd_dist.1.in', output: 'mmd_dist.1',
    command: [manual, 'man', '@INPUT@'], capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
  custom_target(input: 'cli/completion.bash', output: 'mmd_dist.bash',
    command: [manual, 'completion', '@INPUT@'], capture: true,
    install: true, install_dir: get_option('datadir') / 'bash-completion/completions')
endif
