sources += files('raking.c', 'tilt.c')
