sources += files(
  'bins.c', 'column_sections.c', 'distributions.c', 'gallery.c', 'html.c', 'model_sections.c',
  'page.c', 'projection.c', 'residuals.c',
  'term_sections.c',
)
subdir('plots')
