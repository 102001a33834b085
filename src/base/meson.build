sources += files(
  'arena.c', 'error.c', 'exact_sum.c', 'isa.c', 'option.c', 'random.c', 'text.c',
)
