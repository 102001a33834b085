sources += files('estimates.c', 'outcomes.c', 'regression.c', 'regressors.c', 'text.c')
