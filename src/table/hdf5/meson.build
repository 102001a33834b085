sources += files(
  'checksums.c', 'columns.c', 'dataset.c', 'find.c', 'hdf5.c', 'names.c', 'pandas.c', 'write.c',
)
