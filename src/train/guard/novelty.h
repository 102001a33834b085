// How far the test rows' values lie from those that the model has learned from, which are the
// values of labelled rows that have weight. Each figure is the excess over the held-out rows'.
#pragma once

#include "train/data.h"

// Collective. Gives each column the share of what it explains that may be lost: the mean squared
// distance to the nearest value, in variances; or if many values each repeat, the share of new
// ones. Drifted columns have none.
Status novelty_measure(Comm comm, const TrainingData *data, const Examples *held_out,
                       const RowMatrix *test, RandomKey key, double *risks);
