sources += files(
  'brief.c', 'cluster_verdict.c', 'part_verdicts.c',
  'column_checks.c', 'column_shifts.c', 'diagnosis.c', 'embedding.c', 'input_checks.c', 'margin_verdict.c',
  'outliers.c', 'shift_left.c', 'study_verdict.c', 'table_verdicts.c', 'training.c',
  'training_columns.c', 'training_masks.c', 'verdict.c', 'weight_verdict.c',
)
subdir('compare')
subdir('figures')
