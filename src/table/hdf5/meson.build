sources += files('columns.c', 'find.c', 'hdf5.c', 'names.c', 'pandas.c', 'write.c')
