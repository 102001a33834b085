sources += files('dual.c', 'landmark.c', 'model.c', 'passes.c', 'refine.c')
