cli_sources += files('print.c', 'shifts.c', 'study.c')
