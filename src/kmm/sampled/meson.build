sources += files('compress.c', 'rounds.c', 'samples.c')
