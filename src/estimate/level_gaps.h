// A category may have more levels than the regression has room for, and the gaps in their shares
// still move an estimate. Each level's mean residual is predicted as a random effect, and the gaps
// are weighed by those.
#pragma once

#include "encode/encoder.h"

// Over the rows of a level, with s a row's share of the weight and r its residual.
typedef struct {
    double s, ss, sr, ssrr; // Σs, Σs², Σsr and Σs²r²
} ResidualSums;

// Zeroed, there are no such categories.
typedef struct {
    int count, outcome_count;
    int *code_columns, *starts; // [count], and [count + 1] for where each one's levels begin
    double *targets;            // [levels] each level's share of the target
    ResidualSums *sums;         // [outcome_count][levels]
} LevelGaps;

// Local. `encoder` may be NULL. Check arena_status afterwards.
LevelGaps level_gaps_create(const Encoder *encoder, int outcome_count, Arena *arena);

// Local. These take a row's codes, as matrix_codes gives them.
void level_gaps_add_target(const LevelGaps *gaps, const float *codes, double share);
void level_gaps_add_residual(const LevelGaps *gaps, const float *codes, int outcome, double share,
                             double residual);

// Collective, once all rows are added.
void level_gaps_pool(Comm comm, const LevelGaps *gaps);

// Local. How much the gaps add to the weighted mean of an outcome.
double level_gaps_imbalance(const LevelGaps *gaps, int outcome);
