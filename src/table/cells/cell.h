// What the text of one cell means.
#pragma once

#include "table/table.h"
#include "text/span.h"

struct CellRules {
    ReadOptions options;
    bool has_no_missing_words; // in a table that we wrote, only an empty cell is missing
    int sentinel_count;
    double *sentinels; // the numbers among options.missing_words, such as -999
};

// Local; check arena_status afterwards.
CellRules *cell_rules_make(Arena *arena, const ReadOptions *options);

typedef enum {
    KIND_NUMBER,       // the same under either decimal mark: 12, 1 234
    KIND_POINT,        // 1.5 or 1,234.5
    KIND_COMMA,        // 1,5 or 1.234,5
    KIND_UNSURE_POINT, // 1.234
    KIND_UNSURE_COMMA, // 1,234
    KIND_TIME,         // the same in either order of day and month
    KIND_DAY_FIRST,
    KIND_MONTH_FIRST,
    KIND_UNSURE_DATE, // 01/02/2024
    KIND_BOOLEAN,
    KIND_CODE, // V57 or E878.1
    KIND_WORD,
    KIND_MISSING,
} CellKind;

static inline bool kind_is_number(CellKind kind) {
    return kind <= KIND_UNSURE_COMMA;
}

// These take a trimmed span.
bool cell_is_missing(const CellRules *rules, Span cell);

// `is_plain` tells whether it is a number that number_parse reads.
CellKind cell_kind(const CellRules *rules, Span cell, bool *is_plain);

// NaN when it is missing. False when it is not of the column's type.
bool cell_number(const CellRules *rules, const Column *column, Span cell, double *value);
