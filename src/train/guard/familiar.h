// Which test rows have training rows like them.
#pragma once

#include "train/data.h"

// Collective. Samples `test` into the arena. A row has weight 1 when it is as near to its nearest
// training row as 95% of the training rows are to theirs, and otherwise 0. `share` is the mean
// weight.
Status familiar_rows(Comm comm, Arena *arena, const InputLayout *layout, const Examples *train,
                     const Examples *test, RandomKey key, Examples *sample, double *share);

// Local. How many rows it copies, over all ranks, from samples of these sizes.
double familiar_copied_rows(double train, double test);
