sources += files('axis.c', 'canvas.c', 'dots.c', 'histogram.c', 'picture.c', 'points.c', 'ranges.c')
