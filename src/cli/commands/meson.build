cli_sources += files(
  'convert.c', 'generate.c', 'generate_rows.c', 'inspect.c', 'kmm.c', 'mask.c', 'mmd.c',
  'predict.c', 'train.c',
)
