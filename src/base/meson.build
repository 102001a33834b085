sources += files(
  'arena.c', 'error.c', 'exact_sum.c', 'isa.c', 'option.c', 'order.c', 'random.c', 'text.c',
)
