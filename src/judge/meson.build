sources += files(
  'balance.c', 'column_shifts.c', 'diagnosis.c', 'mismatch.c', 'outliers.c', 'support.c',
  'table_verdicts.c', 'training.c', 'verdict.c', 'weight_summary.c',
)
