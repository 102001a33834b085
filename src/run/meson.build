sources += files(
  'image_shape.c', 'input_options.c', 'inputs.c', 'kmm.c', 'labels.c', 'mmd.c', 'predict.c',
  'row_weights.c', 'run.c', 'streaming.c', 'train_options.c', 'training.c', 'training_hints.c',
  'training_verdict.c',
)
subdir('study')
