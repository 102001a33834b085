cli_sources += files(
  'commands.c', 'convert.c', 'generate.c', 'generate_rows.c', 'inspect.c', 'kmm.c', 'mmd.c',
  'models.c',
)
