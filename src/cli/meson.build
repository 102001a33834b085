cli_sources += files(
  'command.c', 'dry_run.c', 'options.c', 'path_checks.c', 'progress.c', 'report.c',
  'report_training.c', 'session.c',
)
subdir('commands')
subdir('print')
subdir('process')
