sources += files(
  'blend.c', 'copies.c', 'data.c', 'feed.c', 'footprint.c', 'forecast.c', 'history.c', 'holdout.c', 'learner.c',
  'loop.c', 'matching.c', 'objective.c', 'plan.c', 'plan_json.c', 'previews.c', 'spread.c', 'strays.c', 'trainer.c',
  'trees.c',
)
subdir('guard')
subdir('image')
subdir('mask')
subdir('detect')
