// A slip of the decimal point in one training cell can double a network's error, since the network
// bends to meet that row, or is stopped early for missing it. A stray is such a cell: one of a very
// few that lie far beyond all others of their column, in a row whose label is ordinary.
#pragma once

#include "train/data.h"

// Collective, and the same on any number of ranks. Takes the labels from the rows that have strays,
// narrows the bounds to the other cells, and says so in a note.
Status strays_leave_out(const Job *job, TrainingData *data);
