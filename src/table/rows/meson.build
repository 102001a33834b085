sources += files(
  'edges.c', 'empty_rows.c', 'extra_rows.c', 'left_out.c', 'notes.c', 'real_rows.c', 'sums.c',
  'totals.c', 'words.c',
)
