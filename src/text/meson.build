sources += files(
  'duration_text.c',
  'number_format.c',
  'number_local.c',
  'number_parse.c',
  'time_text.c',
  'transcoder.c',
  'unicode.c',
)
