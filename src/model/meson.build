sources += files('bounds.c', 'drifted.c', 'layout.c', 'metrics.c', 'model.c', 'model_file.c', 'target.c',
  'unfamiliar.c')
