sources += files('checkpoint.c', 'job.c')
