sources += files(
  'data.c', 'feed.c', 'forecast.c', 'history.c', 'image.c', 'image_bandwidths.c',
  'image_networks.c', 'learner.c', 'loop.c', 'matching.c', 'objective.c', 'plan.c', 'plan_json.c',
  'specimens.c', 'trainer.c',
)
subdir('guard')
subdir('mask')
