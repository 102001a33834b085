sources += files('assessment.c', 'familiar.c', 'guard.c', 'histogram.c', 'novelty.c',
 'reliance.c', 'skill.c',
  'validation.c')
