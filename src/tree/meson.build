sources += files('columns.c', 'descent.c', 'grow.c', 'rows.c', 'split.c', 'tree.c')
