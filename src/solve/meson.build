sources += files('cholesky.c', 'entropy.c', 'lbfgs.c', 'line_search.c', 'spectrum.c')
