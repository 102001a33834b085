sources += files('blocks.c', 'ipm.c', 'ipm_gram.c', 'exact.c')
