sources += files('assessment.c', 'familiar.c', 'guard.c', 'histogram.c', 'validation.c')
