sources += files(
  'checksum.c', 'companion.c', 'h5.c', 'h5_draft.c', 'h5_reader.c', 'h5_strings.c', 'h5_trial.c',
  'h5_watch.c', 'h5_writer.c', 'json.c', 'ordered_output.c', 'output.c', 'output_write.c', 'paths.c',
)
