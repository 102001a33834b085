sources += files('binned.c', 'choice.c', 'codes.c', 'drift.c')
