sources += files('array.c', 'binary.c', 'idx.c', 'npy.c', 'raw_array.c')
