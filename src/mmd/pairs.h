// Visits every pair of rows of two partitioned tables, using symmetry, in linear memory.
//
// One panel of rows at a time is sent to all ranks. Within a table, a row meets the half of an
// earlier panel that differs from it in parity, and the half of a later panel that matches it. So
// each pair is met once, and every row has the same work for every panel, whichever rank holds it.
#pragma once

#include "job/job.h"
#include "kernel/kernel.h"

typedef struct {
    const RowMatrix *train, *test;
    Bandwidths bandwidths;
    struct ClusterDeal *deal; // for permutations of whole clusters, or NULL
} TablePair;

typedef enum { PAIRS_IN_TRAIN, PAIRS_IN_TEST, PAIRS_ACROSS, PAIR_KINDS } PairKind;

// Rows, with the bytes that travel beside them: weights, or labels.
typedef struct {
    Points points;
    const void *tags;
} Piece;

typedef struct {
    size_t tag_bytes;
    const void *train_tags, *test_tags; // for this rank's rows
    int sum_count;
    int max_own_rows; // in a piece
    bool skips[PAIR_KINDS];
    void *context;
    // Takes at most pairs_panel_rows rows, for the calls of `add` that follow.
    void (*set_panel)(void *context, Piece panel);
    // sums[0..sum_count) += factor × (something summed over the pairs of `own` and the panel)
    void (*add)(void *context, Piece own, double factor, double *sums);
} PairVisitor;

int pairs_panel_rows(const TablePair *tables);

// As many rows as `wanted`, or fewer where they are wide.
int pairs_rows_that_fit(int width, int wanted);

// The part of its phase that a walk is, for progress. Its state is kept under `name`; without a
// name it is not kept, and the walk cannot be stopped.
typedef struct {
    const char *name;
    double from, span;
} Stage;

// Collective. Sets sums[kind][0..sum_count) to the totals over all ordered pairs within each
// table, a row with itself included, and over all pairs of a training row and a test row.
Status pairs_walk(Job *job, Stage stage, const TablePair *tables, const PairVisitor *visitor,
                  double *sums);
