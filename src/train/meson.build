sources += files(
  'copies.c', 'data.c', 'feed.c', 'footprint.c', 'forecast.c', 'history.c', 'learner.c', 'loop.c', 'matching.c',
  'objective.c', 'plan.c', 'plan_json.c', 'previews.c', 'spread.c', 'strays.c', 'trainer.c',
)
subdir('guard')
subdir('image')
subdir('mask')
subdir('detect')
