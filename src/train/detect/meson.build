sources += files('align.c', 'binned.c', 'choice.c', 'codes.c', 'drift.c', 'suspicion.c')
