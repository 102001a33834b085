sources += files(
  'cell.c', 'column_types.c', 'evidence.c', 'levels.c', 'levels_pool.c', 'marks.c', 'spelling.c',
  'words.c',
)
