sources += files('assessment.c', 'familiar.c', 'guard.c', 'histogram.c', 'skill.c',
  'validation.c')
