// Which training rows are held out. The choice depends on the seed alone, so trees and networks,
// and the members of an ensemble, all share it.
#pragma once

#include "train/data.h"

// Collective. Copies so many rows to data->held_out, or about so many if they have clusters, which
// go whole. Those rows then have no label in data->train. The arena owns the copy.
Status holdout_take(Comm comm, uint64_t seed, int64_t rows, Arena *arena, TrainingData *data);

// Local. The rows that batches are drawn from.
static inline Subset holdout_rest(const TrainingData *data) {
    const Holdout *held = &data->held_out;
    return (Subset){&data->train, held->shuffle, held->skipped,
                    data->train.matrix.rows.total - held->skipped};
}

// Collective. Copies at most so many of the first held-out rows, with their clusters.
Status holdout_copy(Comm comm, Arena *arena, const Examples *held_out, int64_t max_rows,
                    Examples *copy);
