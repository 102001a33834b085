sources += files('cholesky.c')
