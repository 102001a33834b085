// Reading weights for the rows of a table. Both functions are collective.
#pragma once

#include "commands/shared/input_options.h"

// From the file at `path`, as they are.
Status weights_file_read(const InputArguments *arguments, const char *flag, const char *path,
                         const Table *rows, Arena *arena, double **weights);

// From the column of `rows` with this name or, failing that, the file. NULL gives equal weights.
Status row_weights_load(const InputArguments *arguments, const char *flag, const char *name,
                        const Table *rows, Arena *arena, RowWeights *weights);
