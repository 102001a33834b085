sources += files('balance.c', 'mismatch.c', 'support.c')
