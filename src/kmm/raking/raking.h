// Raking, also known as entropy balancing: the weights nearest to some given ones, in the sense of
// Kullback and Leibler, under which each feature's mean is its target.
#pragma once

#include "job/job.h"

typedef struct {
    const RowMatrix *rows; // a NaN cell is at its target
    const double *targets; // [width]
    const double *start;   // this rank's weights, the rows' own included; NULL for those alone
    double bound;          // on a weight over the row's own
    // To keep this many, the start is given up first, and then the targets.
    double min_effective_rows;
    // Where the targets cannot all be met: whether to free those that conflict and meet the rest,
    // or to come as near as possible to all.
    bool frees_conflicts;
} Raking;

typedef struct {
    double *gaps;        // [width], from the caller: each mean less its target, in deviations
    bool is_regularised; // the targets were given up for effective rows
} RakingOutcome;

// A gap that is no more than rounding.
static const double RAKED_GAP = 1e-6;

// Collective. Fills this rank's weights, which have a mean of 1. They may replace `start`,
// and have the same bits on any number of ranks if it has. The job can be stopped after each step;
// its checkpoint then stays as it was last saved.
Status rake(const Job *job, const Raking *raking, double *weights, RakingOutcome *outcome);

// What it needs on a rank that holds so many rows.
double raking_bytes(double own_rows, double width);
