sources += files(
  'bins.c', 'column_sections.c', 'gallery_section.c', 'grid_section.c', 'html.c',
  'model_sections.c', 'page.c', 'term_sections.c',
)
subdir('plots')
