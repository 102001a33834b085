cli_sources += files('options.c', 'path_checks.c', 'progress.c', 'session.c')
subdir('commands')
subdir('print')
subdir('process')
