sources += files('estimates.c', 'level_gaps.c', 'outcomes.c', 'regression.c', 'regressors.c', 'text.c')
