sources += files(
  'bootstrap.c', 'dual.c', 'layout.c', 'sample.c', 'model.c', 'path.c', 'setup.c', 'target.c', 'terms.c', 'trimming.c',
  'whole.c',
)
subdir('features')
subdir('selection')
subdir('refine')
