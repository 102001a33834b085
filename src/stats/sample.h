// Samples of a table's rows, which are the same on any number of ranks.
#pragma once

#include "comm/rows.h"

// Collective. Every rank gets the same `count` different rows, chosen at random by the key.
Status uniform_sample(Comm comm, RowSource source, RandomKey key, int count, void *out);

// Collective. Those rows of several arrays of one table, on rank 0 alone.
Status collect_sample(Comm comm, const RowFetch *arrays, int array_count, RandomKey key, int count);

// Collective. Every rank gets the same `count` rows, drawn without replacement from a table in
// which each row is repeated as its weight says. A count above represented_rows goes round again.
Status weighted_sample(Comm comm, const RowMatrix *matrix, RandomKey key, int count, float *rows);

// The same from both tables pooled.
Status pooled_sample(Comm comm, const RowMatrix *train, const RowMatrix *test, RandomKey key,
                     int count, float *rows);

// Rows drawn by priority, on every rank, that stand for a table both under its own weights and
// under fitted ones. A uniform sample would miss the few rows that hold most of the weight.
typedef struct {
    int count;
    bool is_whole; // every row that has any weight is in it
    int64_t *rows; // global, in order
    // The share of the table that each row stands for, under its own weight and its fitted one.
    float *plain, *weighted;
    double effective_plain, effective_weighted; // (Σw)² / Σw² of those
    double table_plain, table_weighted;         // the same over all rows of the table
    // All four are divided by the design effect of the sample, or by that of the table.
    double design_effect, weighted_design_effect, table_design_effect;
    // Under counts, the four are of units, and the sample's design effects are below 1. These are
    // then the table's two figures if each row were one draw.
    double rows_plain, rows_weighted;
    int64_t counted_rows;

    int *places; // after priority_narrow: where each row is in the wider sample
    double *sizes, *priorities, threshold;
} PrioritySample;

// Collective. Draws about `rows` rows, or all if there are no more. `fitted` are the weights of
// this rank's rows, of any scale; NULL stands for the table's own.
Status priority_sample(Comm comm, const RowMatrix *table, const double *fitted, RandomKey key,
                       int rows, Arena *arena, PrioritySample *sample);

// Collective. A sample of the same kind, from at most `rows` of these.
Status priority_narrow(Comm comm, const PrioritySample *wide, int rows, Arena *arena,
                       PrioritySample *narrow);

// Collective. The sampled rows of the table or of a view of it, on every rank.
Status priority_gather(Comm comm, const PrioritySample *sample, const RowMatrix *table,
                       Arena *arena, float **values);

// Collective. Likewise their clusters, or NULL if the table has none.
Status priority_gather_clusters(Comm comm, const PrioritySample *sample, const RowMatrix *table,
                                Arena *arena, uint32_t **clusters);
