cli_sources += files('jobs.c', 'options.c', 'progress.c', 'session.c')
subdir('launch')
subdir('process')
