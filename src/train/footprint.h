// The memory that a plan will take.
#pragma once

#include "train/plan.h"

// Local. The most that training allocates on a rank at one time, beside the tables. Only the size
// of `comm` is used. `preview_rows` is Previews.max_rows, or 0.
double plan_bytes(const TrainPlan *plan, const TrainingData *data, Comm comm, double preview_rows,
                  bool is_streamed);
