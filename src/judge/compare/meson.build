sources += files(
  'balance.c', 'interactions.c', 'levels.c', 'mismatch.c', 'numbers.c', 'sample.c', 'support.c',
)
