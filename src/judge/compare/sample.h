// A bounded sample of a table's rows, the same on every rank and on any number of ranks, that
// stands for the table both before and after weighting.
#pragma once

#include "base/random.h"
#include "comm/partition.h"

typedef struct {
    const RowMatrix *table;
    int count;
    bool is_whole; // every row that has any weight is in it
    int64_t *rows; // global, in order
    // The share of the table that each row stands for, under its own weight and its fitted one.
    float *plain, *weighted;
    double effective_plain, effective_weighted; // (Σw)² / Σw² of those
    double table_plain, table_weighted;         // the same over all rows of the table

    int *places; // after sample_narrow: where each row is in the wider sample
    double *sizes, *priorities, threshold;
} RowSample;

// Collective. Draws about `rows` rows, or all if there are no more. `fitted` are the weights of
// this rank's rows, of any scale; NULL stands for the table's own.
Status sample_draw(Comm comm, const RowMatrix *table, const double *fitted, RandomKey key, int rows,
                   Arena *arena, RowSample *sample);

// Collective. A sample of the same kind, from at most `rows` of these.
Status sample_narrow(Comm comm, const RowSample *wide, int rows, Arena *arena, RowSample *narrow);

// Collective. The sampled rows' features, on every rank.
Status sample_gather(Comm comm, const RowSample *sample, Arena *arena, float **values);

typedef struct {
    RowSample train, test;
} PairSample;

Status pair_narrow(Comm comm, const PairSample *wide, int rows, Arena *arena, PairSample *narrow);
