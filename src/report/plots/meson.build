sources += files(
  'axis.c', 'canvas.c', 'dots.c', 'forest.c',
  'heat_map.c', 'histogram.c', 'picture.c', 'points.c', 'ranges.c', 'timeline.c',
)
