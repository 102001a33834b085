sources += files(
  'arena.c', 'error.c', 'exact_sum.c', 'isa.c', 'option.c', 'option_set.c', 'order.c', 'random.c',
  'text.c',
)
