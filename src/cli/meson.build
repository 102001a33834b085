cli_sources += files('options.c', 'progress.c', 'session.c')
subdir('process')
