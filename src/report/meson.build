sources += files(
  'bins.c', 'column_sections.c', 'distributions.c', 'gallery.c', 'html.c', 'model_sections.c',
  'page.c', 'page_kmm.c', 'page_mmd.c', 'page_training.c', 'projection.c', 'residuals.c',
  'study_sections.c', 'term_sections.c',
)
subdir('plots')
