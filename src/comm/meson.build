sources += files(
  'comm.c', 'grid.c', 'memory.c', 'rows.c', 'select.c',
)
