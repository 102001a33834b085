sources += files(
  'axis.c', 'bins.c', 'canvas.c', 'column_sections.c', 'distributions.c', 'gallery.c', 'html.c',
  'model_sections.c', 'page.c', 'page_kmm.c', 'page_mmd.c', 'page_training.c', 'plot_dots.c',
  'plot_histogram.c', 'plot_picture.c', 'plot_points.c', 'plot_ranges.c', 'projection.c',
  'residuals.c', 'verdict.c', 'verdict_tables.c', 'verdict_training.c',
)
