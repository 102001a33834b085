sources += files(
  'balance.c', 'column_shifts.c', 'diagnosis.c', 'mismatch.c', 'outliers.c', 'support.c',
  'table_verdicts.c', 'verdict.c', 'verdict_training.c', 'weight_summary.c',
)
