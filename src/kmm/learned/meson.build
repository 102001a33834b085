sources += files(
  'bootstrap.c', 'dual.c', 'loosening.c', 'model.c', 'reach.c', 'setup.c', 'target.c', 'terms.c', 'whole.c',
)
subdir('features')
subdir('selection')
