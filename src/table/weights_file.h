// A weight for each row of a table: /weights in HDF5, or the column `weight`. Both are collective.
#pragma once

#include "table/writer.h"

// This rank's weights for `rows`: finite, not negative and not all zero. Ids that were
// written beside them must be those of `rows`.
Status table_read_weights(const char *path, const Table *rows, Arena *arena, double **weights);

// `file` gives the path, the provenance and keep_formulas. Column `id` of the table is written
// beside the weights, unless it is -1.
Status table_write_weights(const Job *job, TablePlan file, const Table *table, int id,
                           const double *weights);
