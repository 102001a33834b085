sources += files('checkpoint.c', 'job.c', 'identity.c')
