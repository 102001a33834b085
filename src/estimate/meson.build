subdir('model')
sources += files(
  'augmented.c', 'block_sum.c', 'borrowing.c', 'cell_means.c', 'cross_fit.c', 'distribution.c', 'draws.c', 'estimates.c', 'intervals.c',
  'level_effects.c', 'outcomes.c', 'quantiles.c', 'residual_boost.c', 'response.c', 'rich_fit.c', 'sample.c', 'tail.c', 'text.c', 'unseen.c',
)
