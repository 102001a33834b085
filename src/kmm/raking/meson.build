sources += files('moments.c', 'raking.c', 'tilt.c')
