sources += files(
  'agreement.c', 'arrays.c', 'call.c', 'entry.c', 'model.c', 'options.c', 'result.c',
  'tables.c',
)
