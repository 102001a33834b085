sources += files(
  'anndata.c', 'blocks.c', 'checksums.c', 'columns.c', 'dataset.c', 'find.c', 'hdf5.c', 'holes.c',
  'names.c', 'pandas.c', 'write.c',
)
