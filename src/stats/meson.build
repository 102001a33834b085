sources += files('bins.c', 'fixed_sum.c', 'moments.c', 'sample.c')
subdir('clusters')
