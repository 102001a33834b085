// An outcome or a target must not hold fill values. Each would go straight into the answer, and to
// guess that it is missing would change whom the answer is for.
#pragma once

#include "table/table.h"

// Collective. `values` are this rank's cells of the column, and `role` is "outcome" or "target".
// Classes may be numbered with gaps, so among them only a negative or a large code counts.
Status refuse_coded_labels(const Table *table, int column, const double *values, const char *role,
                           bool are_classes);
