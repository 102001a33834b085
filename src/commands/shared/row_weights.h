// Reading weights for the rows of a table. Both functions are collective.
#pragma once

#include "encode/encoder.h"

// From the file at `path`, as they are.
Status weights_file_read(const char *flag, const char *path, const Table *rows, Arena *arena,
                         double **weights);

// From the column of `rows` with this name or, failing that, the file. NULL gives equal weights.
Status row_weights_load(const char *flag, const char *name, const Table *rows, Arena *arena,
                        RowWeights *weights);
