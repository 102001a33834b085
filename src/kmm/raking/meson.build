sources += files('features.c', 'raking.c')
