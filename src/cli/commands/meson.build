cli_sources += files(
  'commands.c', 'convert.c', 'generate.c', 'generate_rows.c', 'inspect.c', 'kmm.c', 'mask.c', 'mmd.c',
  'predict.c', 'train.c',
)
