sources += files('columns.c', 'command.c', 'kmm.c', 'mmd.c')
