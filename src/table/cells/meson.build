sources += files(
  'cell.c', 'column_types.c', 'evidence.c', 'levels.c', 'levels_pool.c', 'marks.c', 'words.c',
)
