sources += files(
  'column_checks.c', 'column_shifts.c', 'diagnosis.c', 'embedding.c', 'outliers.c',
  'table_verdicts.c', 'training.c', 'verdict.c', 'weight_verdict.c',
)
subdir('compare')
