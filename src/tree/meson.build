sources += files('columns.c', 'descent.c', 'grow.c', 'histogram.c', 'rows.c', 'split.c', 'tree.c')
