// The sums of a table's columns up to each row that may be a total, from one pass over it.
#pragma once

#include "table/rows/search.h"

enum { SUMMED_COLUMNS = 16 };

typedef struct {
    double sum, count;
} Tally;

// A row that may be a total. One with a label is in no tally.
typedef struct {
    int64_t row;
    RowLabel label;
    int label_column;
    int text_cells; // that are not missing
    double values[SUMMED_COLUMNS];
    Tally above[SUMMED_COLUMNS];
} Candidate;

// The same on every rank.
typedef struct {
    int width, text_columns;
    int64_t count;
    Candidate *candidates; // the first row, the last, and those between that have a label
    Tally whole[SUMMED_COLUMNS];
    double min[SUMMED_COLUMNS], max[SUMMED_COLUMNS]; // of the rows that are no candidates
} Sums;

// Collective. Any label counts in the first `leading` rows and the last `trailing`, and between
// them only that of a total.
Status sums_gather(const Table *table, int leading, int trailing, Arena *arena, Sums *sums);
