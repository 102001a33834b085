cli_sources += files('options.c', 'path_checks.c', 'progress.c', 'report_training.c', 'session.c')
subdir('commands')
subdir('print')
subdir('process')
