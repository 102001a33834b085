cli_sources += files('kmm.c', 'missing.c', 'print.c', 'shifts.c')
