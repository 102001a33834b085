sources += files('arrow.c', 'batch.c', 'cells.c', 'exchange.c', 'types.c')
