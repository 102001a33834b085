sources += files(
  'convolution.c', 'dense.c', 'loops.c', 'max_pool.c', 'network.c', 'optimiser.c', 'spec.c',
  'task_loss.c',
)
