sources += files('bounds.c', 'layout.c', 'metrics.c', 'model.c', 'model_file.c', 'target.c')
