sources += files(
  'checkpoint.c', 'h5.c', 'h5_draft.c', 'h5_reader.c', 'h5_watch.c', 'h5_writer.c', 'job.c',
  'json.c', 'output.c',
)
