// Choosing the kernel's bandwidth from the data, and judging one that the user chose.
#pragma once

#include "job/job.h"
#include "kernel/kernel.h"

// Collective, and the same on any number of ranks. Looks at a seeded subsample of both tables
// pooled, drawn by the rows' weights, and:
// - stores its column medians in `centre` ([width]; may be NULL);
// - if `bandwidths` is empty, sets 2σ² to the median of its non-zero squared distances;
// - warns when the kernel is nearly 0 or nearly 1 for all its pairs.
Status bandwidth_settle(Job *job, const RowMatrix *train, const RowMatrix *test, uint64_t seed,
                        Bandwidths *bandwidths, float *centre);

// What it needs on a rank, for `rows` rows in both tables.
double bandwidth_bytes(double rows, int width);
