sources += files('ensemble.c', 'ensemble_file.c', 'fit.c', 'fit_grids.c', 'fit_network.c', 'fit_trees.c', 'grid.c',
  'forest.c', 'fit_forest.c', 'losses.c', 'pair_search.c', 'perceptron.c', 'planting.c', 'product.c', 'soap.c', 'surface.c')
