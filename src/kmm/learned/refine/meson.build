sources += files('odds.c', 'offsets.c', 'parts.c', 'refine.c')
