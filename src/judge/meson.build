sources += files(
  'column_shifts.c', 'diagnosis.c', 'outliers.c',
  'table_verdicts.c', 'training.c', 'verdict.c', 'weight_summary.c',
)
subdir('compare')
