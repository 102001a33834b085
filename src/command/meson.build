sources += files(
  'columns.c', 'command.c', 'kmm.c', 'mmd.c', 'path_checks.c', 'predict.c', 'study.c', 'training.c',
)
