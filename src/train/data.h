// Everything that training reads. It has no place for test labels.
#pragma once

#include "model/drifted.h"
#include "model/target.h"
#include "train/feed.h"

typedef struct Realignment Realignment; // see detect/align.h

// The training rows that are held out; see holdout.h.
typedef struct {
    Examples rows;      // a copy, in a random order and with their clusters
    RowMatrix recorded; // the same rows before any realignment
    Permutation shuffle;
    int64_t skipped; // places at the start of that shuffle of the table, which batches pass over
} Holdout;

// The tables' rows are cells, which layout_expand turns into inputs a batch at a time.
typedef struct {
    InputLayout layout;
    Examples train, test;
    RowMatrix recorded; // the training frame's cells, of which train.matrix is a view...
    const Realignment *realignment; // ...unless this is NULL
    Holdout held_out;
    Target target;                        // zeroed when only a masker is trained
    double *train_missing, *test_missing; // [layout.column_count] rates
    // Under --drifted, the layout's encoder scales these columns by the test table. The training
    // cells keep their own scale, which puts both tables' cells in one range.
    DriftedColumns drifted;
    const bool *is_drifted; // [layout.column_count], or NULL
} TrainingData;

static inline bool training_data_is_drifted(const TrainingData *data, int column) {
    return data->is_drifted && data->is_drifted[column];
}

// Collective. Borrows two frames, and sets all but the target, the rows' targets
// and their weights. `image` is zero for tables.
Status training_data_create(Comm comm, Arena *arena, const Frame frames[2], Shape image,
                            TrainingData *data);

// Collective. Takes this rank's share of non-negative weights of any scale, not all zero.
Status training_data_weigh(Comm comm, Arena *arena, const double *weights, TrainingData *data);

// Collective. Makes the missing rates those of the rows that have a label.
void training_data_count_labelled(Comm comm, TrainingData *data);

// Collective.
int64_t training_data_unlabelled(Comm comm, const TrainingData *data);
