sources += files('assessment.c', 'familiar.c', 'guard.c', 'spread.c', 'validation.c')
