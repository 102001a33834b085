sources += files('landmark.c', 'model.c', 'passes.c')
