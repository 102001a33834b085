check = dependency('check', required: get_option('tests'), include_type: 'system')
if not check.found()
  subdir_done()
endif

mpirun = find_program('mpirun')
one_node = {
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'OMPI_MCA_hwloc_base_binding_policy': 'none',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_btl': 'self,vader',
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'PRTE_MCA_hwloc_default_binding_policy': 'none',
  'HWLOC_COMPONENTS': '-linuxio',
  'HWLOC_PLUGINS_PATH': '',
  'OPENBLAS_NUM_THREADS': '1',
}

support_dep = declare_dependency(include_directories: '.', dependencies: [internals_dep, check])
serial_main = static_library('serial_main', 'support/serial_main.c', dependencies: support_dep)
parallel_main = static_library('parallel_main', 'support/parallel_main.c', dependencies: support_dep)

# Each is MODULE/test_NAME.c.
suites = [
  'api/api', 'api/handles',
  'base/base', 'comm/early_sum', 'comm/grid', 'comm/node', 'comm/rows', 'comm/spool', 'comm/sums',
  'job/teams',
  'kernel/kernel', 'kmm/ipm',
  'kmm/methods', 'mmd/loss', 'mmd/statistic', 'mmd/sweep', 'nn/learning', 'nn/network', 'qp/qp',
  'report/drawing', 'store/store', 'table/arrow', 'table/cells', 'table/csv', 'table/marks', 'text/numbers', 'encode/encoder', 'encode/fill_values',
  'solve/cholesky', 'solve/entropy', 'solve/lbfgs', 'solve/line_search', 'solve/spectrum',
  'encode/frame', 'encode/wild_values', 'stats/bins', 'stats/cross_table', 'stats/sample',
  'stats/distributions', 'stats/fixed_sum', 'stats/moments',
  'tree/histogram', 'tree/rows', 'tree/split', 'tree/tree', 'boost/terms', 'boost/fit',
  'train/gradients', 'train/training',
]
rank_counts = {
  'comm/early_sum': ['11'], 'comm/sums': ['2', '4', '7'], 'mmd/loss': ['1', '3', '5'],
  'train/gradients': ['1', '5'],
}
foreach entry : suites
  module = entry.split('/')[0]
  name = entry.replace('/', '_')
  path = entry.replace('/', '/test_') + '.c'
  if ['base', 'kernel', 'qp', 'nn'].contains(module) or entry == 'tree/split'
    test(name, executable(name, path, link_with: serial_main, dependencies: support_dep),
      env: one_node, suite: module, timeout: 300)
  else
    suite = executable(name, path, link_with: parallel_main, dependencies: support_dep)
    foreach ranks : rank_counts.get(entry, ['1', '3'])
      test(name + ' on ' + ranks, mpirun, args: ['-n', ranks, suite],
        env: one_node + {'OMPI_MCA_orte_tmpdir_base': meson.current_build_dir() / name + ranks + '.mpi'},
        suite: module, timeout: 300)
    endforeach
  endif
endforeach

foreach name : ['bench_forecast', 'bench_kernel', 'bench_load', 'bench_mmd_loss', 'bench_scan']
  executable(name, 'bench' / name + '.c', dependencies: support_dep)
endforeach

executable('run_from_c', 'api/run_from_c.c',
  include_directories: includes, link_with: [shared, leak_filter], dependencies: mpi)
# Only compiled here, so that it cannot fall behind the readers; fuzz/run.sh links and runs it.
static_library('fuzz_table', 'fuzz/fuzz_table.c', dependencies: support_dep)
executable('print_means', 'support/print_means.c', dependencies: support_dep)

wraps = []
foreach name : ['malloc', 'calloc', 'realloc', 'pwrite64', 'fsync', 'rename', 'MPI_Init',
                'MPI_Allreduce', 'table_open', 'job_step']
  wraps += '-Wl,--wrap=' + name
endforeach
executable('mmd_dist_with_faults', 'cluster/faults.c',
  objects: program.extract_objects('cli/main.c'), link_whole: cli, link_args: wraps,
  dependencies: cli_dep)
executable('mmd_dist_in_turn', 'cluster/in_turn.c',
  objects: program.extract_objects('cli/main.c'), link_whole: cli,
  link_args: '-Wl,--wrap=main,--wrap=MPI_Init,--wrap=MPI_Finalize', dependencies: cli_dep)
