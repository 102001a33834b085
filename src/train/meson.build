sources += files(
  'assessment.c', 'bounds.c', 'data.c', 'familiar.c', 'feed.c', 'forecast.c', 'guard.c',
  'history.c', 'image.c', 'image_bandwidths.c', 'image_erase.c', 'image_networks.c', 'layout.c',
  'learner.c', 'loop.c', 'masked_copies.c', 'masker.c', 'masker_learned.c', 'masker_sampled.c',
  'matching.c', 'metrics.c', 'model.c', 'model_file.c', 'objective.c', 'plan.c', 'plan_json.c',
  'specimens.c', 'spread.c', 'target.c', 'trainer.c', 'validation.c',
)
