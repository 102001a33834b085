sources += files('distributions.c', 'grid_maps.c', 'gallery.c', 'projection.c', 'residuals.c', 'shown_bins.c')
