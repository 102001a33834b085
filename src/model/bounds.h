// Limits on a network's inputs. A ReLU network extrapolates without end, so one column that lies
// far outside its training range would otherwise decide the prediction.
#pragma once

#include "job/job.h"
#include "model/layout.h"

// Collective. Sets layout->bounds to each feature's training range, widened by half its length at
// both ends. Pixels have no limits. `missing` has the columns' rates in `train`.
Status bounds_fit(Comm comm, const RowMatrix *train, const double *missing, InputLayout *layout);

// Local. The same for one feature, whose range is given.
void bounds_set(InputLayout *layout, int feature, double min, double max);

// Collective. Tells of a column whose cells often lie beyond its bounds, by job_warn or job_note.
typedef void Teller(const Job *job, const char *format, ...) PRINTF_LIKE(2);
Status bounds_check(const Job *job, Teller *tell, const InputLayout *layout, const char *table,
                    const RowMatrix *cells);
