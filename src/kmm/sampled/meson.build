sources += files('compress.c', 'sampled.c', 'samples.c')
