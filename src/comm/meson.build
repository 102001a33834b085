sources += files('cholesky.c', 'comm.c', 'grid.c', 'matrix.c', 'memory.c', 'panels.c', 'rows.c', 'select.c', 'spool.c',
  'sort.c')
