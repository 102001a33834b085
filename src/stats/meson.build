sources += files('fixed_sum.c', 'moments.c')
