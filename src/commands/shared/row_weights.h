// The rows' own weights: design weights, or counts of units.
#pragma once

#include "commands/shared/input_options.h"

// Collective. For the training table (side 0) or the test table, from the column that the flag
// names or, failing that, the file. Without a flag, `weights` stays zeroed.
Status row_weights_read(const Job *job, const InputArguments *arguments, int side,
                        const Table *rows, Arena *arena, RowWeights *weights);
