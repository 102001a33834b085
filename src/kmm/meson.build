sources += files(
  'cost.c', 'kmm.c', 'means.c', 'methods.c', 'option_table.c', 'plan.c', 'problem.c',
  'weight_model.c',
)
subdir('exact')
subdir('landmark')
subdir('learned')
subdir('sampled')
subdir('raking')
