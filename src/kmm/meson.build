sources += files(
  'band.c', 'blocks.c', 'calibrate.c', 'compress.c', 'cost.c', 'diagnosis.c', 'ipm.c',
  'ipm_gram.c', 'kmm.c', 'landmark.c', 'landmark_model.c', 'landmark_passes.c', 'means.c',
  'mismatch.c', 'option_table.c', 'plan.c', 'sampled.c', 'samples.c', 'support.c', 'tally.c',
  'weight_summary.c', 'whole.c',
)
