// How far the test rows' values lie from those that the model has learned from, which are the
// values of labelled rows that have weight. Each figure is the excess over the held-out rows'.
#pragma once

#include "base/top_items.h"
#include "train/data.h"

// Collective. Gives each column the share of what it explains that may be lost: the mean squared
// distance to the nearest value, in variances; or if many values each repeat, the share of new
// ones. Drifted columns have none.
Status novelty_measure(Comm comm, const TrainingData *data, const Examples *held_out,
                       const RowMatrix *test, RandomKey key, double *risks);

// The share of the test rows that combine two columns' usual values in a new way.
typedef struct {
    int columns[2];
    double share;
} NovelPair;

// Collective. Finds the pair of the listed columns that has the largest, among those with one of
// the first `leading`.
Status novelty_of_pairs(Comm comm, const TrainingData *data, const Examples *held_out,
                        const RowMatrix *test, RandomKey key, const TopItems *columns, int leading,
                        NovelPair *found);
