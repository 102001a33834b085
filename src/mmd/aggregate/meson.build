sources += files('aggregate.c', 'bins.c', 'combine.c', 'counts.c', 'evidence.c')
