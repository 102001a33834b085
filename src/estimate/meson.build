sources += files('estimates.c', 'interval.c', 'outcomes.c', 'regression.c', 'regressors.c', 'text.c')
