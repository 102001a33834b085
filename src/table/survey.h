// Finds the types of columns that are stored as text, from all of their cells.
#pragma once

#include "table/cell.h"
#include "table/unicode.h"

// Starts zeroed.
typedef struct {
    int longest;
    bool has_long_code; // 007, or more digits than a double holds
    bool has_local_number, has_other_encoding, has_several_words;
    int64_t counts[KIND_MISSING];
    uint64_t word_hash; // of the first word
    struct {
        int64_t row;
        Excerpt cell;
    } firsts[KIND_MISSING];
} Evidence;

// Local. Rows come in order.
void evidence_add(Evidence *evidence, const CellRules *rules, int64_t row, Span cell);

// Collective. Pools the ranks' evidence, whose rows count from `first_row`, and decides the listed
// columns (all, for NULL). With `point_is_usual`, a column of 1.234 and the like is not ambiguous.
Status survey_decide(Table *table, Evidence *evidence, const int *columns, int count,
                     int64_t first_row, bool point_is_usual);
