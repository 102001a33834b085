sources += files('checkpoint.c', 'job.c', 'identity.c', 'teams.c')
