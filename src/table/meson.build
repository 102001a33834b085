sources += files(
  'column_names.c', 'copy.c', 'encoding.c', 'foreign.c', 'one_column.c', 'open.c', 'origins.c',
  'pending.c', 'pieces.c', 'reading.c', 'scan.c', 'stream.c', 'table.c', 'watch.c',
  'weights_file.c', 'writer.c', 'writer_columns.c',
)
sources += files('parquet/columns.c', 'parquet/load.c', 'parquet/read.c', 'parquet/write.c')
subdir('array')
subdir('arrow')
subdir('cells')
subdir('csv')
subdir('hdf5')
subdir('parts')
subdir('rows')
