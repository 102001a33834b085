sources += files('left_out.c')
