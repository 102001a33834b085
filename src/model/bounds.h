// Limits on a network's inputs. A ReLU network extrapolates without end, so one column that lies
// far outside its training range would otherwise decide the prediction.
#pragma once

#include "job/job.h"
#include "model/layout.h"

// Collective. Sets layout->bounds to each feature's training range, widened by half its length at
// both ends. Pixels have no limits. `missing` has the columns' rates in `train`.
Status bounds_fit(Comm comm, const RowMatrix *train, const double *missing, InputLayout *layout);

// Collective. Warns about a column whose cells often lie beyond its bounds.
Status bounds_check(const Job *job, const InputLayout *layout, const char *table,
                    const RowMatrix *cells);
