cli_sources += files('missing.c', 'print.c', 'shifts.c')
