// Sums over the rows of each cluster, in several tables at once. The clusters are those of a sample
// of the rows, so up to some thousands are all there. The functions are collective, with the same
// bits on any ranks.
#pragma once

#include "comm/partition.h"

enum { MAX_TALLIED_TABLES = 20, MAX_TALLIED_TERMS = 8 };

typedef struct {
    RowRange rows;
    const uint32_t *clusters;
} TalliedTable;

typedef struct {
    Comm comm;
    int table_count, count;
    TalliedTable tables[MAX_TALLIED_TABLES];
    uint16_t *places[MAX_TALLIED_TABLES]; // each row's cluster, from 1; 0 if it was not sampled
} ClusterTally;

// The arena owns the arrays.
Status tally_create(Comm comm, const TalliedTable *tables, int table_count, uint64_t seed,
                    Arena *arena, ClusterTally *tally);

// Fills a row's terms, which start at 0.
typedef void FindTerms(const void *context, int table, int64_t row, double *terms);

// `sums` becomes [1 + count][width], by place.
Status tally_sum(const ClusterTally *tally, FindTerms *find, const void *context, int width,
                 Arena *arena, double **sums);
