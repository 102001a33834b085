// A weight for each row of a table: /weights in HDF5, or the column `weight`. All are collective.
#pragma once

#include "table/writer.h"

// These give this rank's weights: finite, not negative and not all zero.
Status table_weights_in_column(const Table *table, const char *flag, int column, Arena *arena,
                               double **weights);
// Ids that were written beside the weights must be those of `rows`. For a folder, the weights are
// brought into its order, or refused if theirs is unknown. `flag` is for messages.
Status weights_file_read(const Job *job, const char *flag, const char *path, const Table *rows,
                         Arena *arena, double **weights);

// `file` gives the path, the provenance and keep_formulas. Column `id` of the table is written
// beside the weights, unless it is -1. At a width of 2, each weight is followed by the one within
// its group, for the column `group_weight`.
Status table_write_weights(const Job *job, TablePlan file, const Table *table, int id, int width,
                           const double *weights);
