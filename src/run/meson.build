cli_sources += files(
  'image_shape.c', 'input_options.c', 'inputs.c', 'labels.c', 'predict_landmarks.c',
  'predict_network.c', 'train_options.c', 'training.c',
)
