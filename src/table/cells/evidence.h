// Finds the types of columns that are stored as text, from all of their cells.
#pragma once

#include "table/cells/cell.h"
#include "text/unicode.h"

// Starts zeroed.
typedef struct Evidence {
    int longest, longest_number;
    bool has_long_code; // 007, or more digits than a double holds
    bool has_local_number, has_several_words, has_missing_word, has_exponent;
    bool has_date, has_day; // a time that is not such as 02:03:04; one that is no period
    bool has_vague_duration, has_other_word; // 5m; a word that is neither that nor 26:03:04
    bool has_loose_code, has_bound;          // 12345-6789; <5
    unsigned usual_words; // the set of those for a missing cell, whether or not they are read so
    int64_t missing_by_word;
    int64_t counts[KIND_MISSING];
    uint64_t word_hash; // of the first word
    struct {
        int64_t row;
        Excerpt cell;
    } firsts[KIND_MISSING];
} Evidence;

// Local. Rows come in order. Returns the cell's kind.
CellKind evidence_add(Evidence *evidence, const CellRules *rules, int64_t row, Span cell);

// The same for `count` columns, whose cells are padded as plain_number_scan needs.
void evidence_add_row(Evidence *evidence, const CellRules *rules, int64_t row, const Span *cells,
                      int count);

// Local. Adds the evidence of rows that count from `first_row`.
void evidence_append(Evidence *evidence, const Evidence *later, int64_t first_row);

// Collective. This rank's rows count from `first_row`.
void evidence_pool(Comm comm, Evidence *evidence, int count, int64_t first_row);

// Local; check the table's arena afterwards. Decides the listed columns (all, for NULL) from pooled
// evidence.
void decide_column_types(Table *table, const Evidence *evidence, const int *columns, int count);
