sources += files('api.c', 'options.c')
