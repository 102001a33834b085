sources += files(
  'approximate.c', 'bandwidth.c', 'blocks.c', 'cluster_deal.c',
  'encoded_pair.c', 'landmarks.c', 'loss.c', 'neighbours.c', 'pairs.c',
  'permutation.c', 'relabel.c', 'statistic.c', 'sweep.c',
)
subdir('aggregate')
