sources += files('compress.c', 'rounds.c', 'sampled.c', 'samples.c', 'stored.c')
