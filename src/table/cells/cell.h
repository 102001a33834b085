// What the text of one cell means.
#pragma once

#include "table/table.h"
#include "text/span.h"

struct CellRules {
    ReadOptions options;
    bool has_no_missing_words; // in a table that we wrote, only an empty cell is missing
    char delimiter;            // of the file, or 0 unless it is delimited text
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
    KIND_DURATION,    // 1 days 02:03:04
    KIND_BOOLEAN,
    KIND_CODE, // V57 or E878.1
    KIND_WORD,
    KIND_MARK, // a word for which cell_is_mark holds; only evidence tells it apart
    KIND_MISSING,
} CellKind;

static inline bool kind_is_number(CellKind kind) {
    return kind <= KIND_UNSURE_COMMA;
}

static inline bool kind_is_time(CellKind kind) {
    return kind >= KIND_TIME && kind <= KIND_DURATION;
}

extern const char *const usual_missing_words[]; // fewer than 32, and then NULL

// These take a trimmed span.
bool is_listed(Names words, Span cell);
int usual_missing_word(Span cell); // its place in the list, or -1
bool cell_is_missing(const CellRules *rules, Span cell);
bool cell_is_mark(const CellRules *rules, Span cell); // it is missing among numbers and dates

// `is_plain` tells whether it is a number that number_parse reads.
CellKind cell_kind(const CellRules *rules, Span cell, bool *is_plain);

// NaN when it is missing. False when it is not of the column's type.
bool cell_number(const CellRules *rules, const Column *column, Span cell, double *value);

// What a word of --na stands for in this column, as it would be stored; NaN if it cannot be there.
double cell_sentinel(const Column *column, Span word);

// How a cell of this kind is read in a column that a model knows: 0 for a decimal point or the day
// first, 1 for a decimal comma or the month first, and -1 if the model cannot tell.
int known_convention(const CellRules *rules, const KnownColumn *known, CellKind kind);

// The level that the model would have made of a cell, whatever the rest of its column holds.
// `plain` has room for a number or a time.
Span known_level(const CellRules *rules, const Column *column, Span cell, char *plain);
