sources += files('columns.c', 'command.c', 'kmm.c', 'mmd.c', 'predict.c', 'training.c')
