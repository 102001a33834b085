// Limits on a network's inputs. A ReLU network extrapolates without end, so one column that lies
// far outside its training range would otherwise decide the prediction.
#pragma once

#include "job/job.h"
#include "model/layout.h"

// Collective. Gives [2][layout->width] values, the least and then the largest: each feature's
// training range, widened by half its length at both ends. Pixels have no limits.
Status bounds_fit(Comm comm, Arena *arena, const InputLayout *layout, const RowMatrix *train,
                  float **bounds);

// Collective. Clips the rows in place, and warns about a column in which that is common.
Status bounds_apply(const Job *job, const InputLayout *layout, const float *bounds,
                    const char *table, RowMatrix *rows);
