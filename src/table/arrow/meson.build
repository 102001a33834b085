sources += files('arrow.c', 'batch.c', 'cells.c', 'columns.c', 'exchange.c', 'periods.c', 'texts.c', 'types.c')
