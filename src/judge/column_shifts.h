// The balance of the tables by source column, in the columns' own units, for summaries.
#pragma once

#include "run/inputs.h"

// Collective. Sets summary["columns"] to a list with the most shifted column first:
//
//     {"name", "type", "shift", "weighted_shift", "least_balanced", "value": PART, "missing": PART}
//     PART = {"level", "train", "weighted", "test", "train_deviation", "weighted_deviation",
//             "test_deviation", "shift", "weighted_shift"}
//
// "value" describes the cells that are present; for a categorical, the share of its most shifted
// level. "missing" holds missing rates, and is absent from a complete column. A part's shifts are
// signed (see balance_shift); a column's are the largest in size among all its features.
// "least_balanced" names the feature that has the column's weighted_shift.
//
// `weights` is this rank's share, or NULL, which leaves out the weighted keys. `centre` is what
// bandwidth_settle has subtracted from the matrices, or NULL.
Status column_shifts_add(Comm comm, const Inputs *inputs, const float *centre,
                         const double *weights, json_t *summary);
