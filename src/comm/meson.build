sources += files('cholesky.c', 'comm.c', 'grid.c', 'matrix.c', 'memory.c', 'rows.c', 'select.c', 'spool.c',
  'sort.c')
