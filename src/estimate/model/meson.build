sources += files('fit.c', 'pool.c', 'search.c', 'selection.c', 'terms.c')
