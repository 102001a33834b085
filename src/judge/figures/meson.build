sources += files('distributions.c', 'gallery.c', 'projection.c', 'residuals.c', 'shown_bins.c')
