sources += files('odds.c', 'offsets.c', 'refine.c')
