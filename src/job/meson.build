sources += files('checkpoint.c', 'job.c', 'settings.c')
