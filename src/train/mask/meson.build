sources += files('erase.c', 'learned.c', 'masker.c', 'sampled.c')
