sources += files('erase.c', 'learned.c', 'masked_copies.c', 'masker.c', 'sampled.c')
