sources += files('comm.c', 'early_sum.c', 'grid.c', 'matrix.c', 'memory.c', 'node.c', 'panels.c',
  'rows.c', 'scattered.c', 'select.c', 'spool.c', 'sort.c', 'split.c', 'sums.c')
