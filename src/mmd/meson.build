sources += files(
  'approximate.c', 'balance.c', 'bandwidth.c', 'landmarks.c', 'loss.c', 'neighbours.c',
  'outliers.c', 'pairs.c', 'permutation.c', 'relabel.c', 'statistic.c', 'sweep.c',
)
