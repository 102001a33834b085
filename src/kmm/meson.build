sources += files(
  'problem.c', 'calibrate.c', 'cost.c', 'kmm.c', 'means.c', 'option_table.c', 'plan.c', 'tally.c',
)
subdir('exact')
subdir('landmark')
subdir('sampled')
