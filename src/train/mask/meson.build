sources += files('erase.c', 'learned.c', 'masker.c', 'pattern.c', 'pattern_rates.c', 'pattern_trees.c', 'sampled.c')
