sources += files('input_options.c', 'inputs.c', 'kmm.c', 'mmd.c', 'run.c')
cli_sources += files(
  'image_shape.c', 'labels.c', 'predict_landmarks.c', 'predict_network.c', 'train_options.c',
  'training.c',
)
