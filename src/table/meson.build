sources += files(
  'array.c', 'binary.c', 'cell.c', 'column_names.c', 'dialect.c', 'encoder_apply.c',
  'encoder_fit.c', 'encoder_json.c', 'encoder_layout.c', 'evidence.c', 'hdf5.c', 'hdf5_columns.c',
  'hdf5_find.c', 'hdf5_names.c', 'hdf5_pandas.c', 'idx.c', 'levels.c', 'levels_pool.c', 'npy.c',
  'number_format.c', 'number_local.c', 'number_parse.c', 'one_column.c', 'open.c', 'profile.c',
  'raw_array.c', 'records.c', 'row_ids.c', 'sample.c', 'scan.c', 'selection.c', 'stream.c',
  'survey.c', 'table.c', 'text.c', 'time_text.c', 'unicode.c', 'weights_file.c', 'writer.c',
  'writer_columns.c', 'writer_csv.c', 'writer_hdf5.c',
)
