// What is known of one column of an open table.
#pragma once

#include <stdbool.h>

typedef struct KnownColumn KnownColumn;

// As numbers, booleans are 0 and 1, and times are seconds since 1970 (or since midnight).
typedef enum { COLUMN_NUMBER, COLUMN_BOOLEAN, COLUMN_TIME, COLUMN_TEXT } ColumnType;

// How the text of a column's cells becomes numbers.
typedef struct {
    bool decimal_comma, day_first;
    bool is_local;    // 1.234,5 or 01/02/2024: rewritten in the plain form when it is copied
    bool is_settled;  // a flag or a cell told the decimal mark, or the order of day and month
    bool is_verbatim; // its levels must match those of a text column, so they are not rewritten
    bool is_duration; // its numbers are seconds
    bool is_year;     // its times are such as 2024
    bool is_fiscal;   // its times are stored quarters of a year that does not end in December
    bool is_period;   // its times are all text such as 2024Q1, which tells no fiscal year
    bool is_clock;    // its times are all such as 02:03:04, and so may be durations
} CellStyle;

// What a column's cells have yet to tell, in formats that read a column only once it is used. A
// scan settles it. Until then a column of PENDING_TYPE passes for text.
typedef enum { PENDING_NOTHING, PENDING_DIGITS, PENDING_TYPE } Pending;

// The type that a file or a frame declares for a column, as the Arrow C data interface spells it.
typedef struct {
    const char *format;   // NULL for text files, and where parts disagree. All strings are "u".
    const char *metadata; // a JSON object that completes it, such as a period's frequency, or NULL
    const char *dtype;    // of pandas, if it is one that has nulls, such as "Int64"; or NULL
    char codes;           // the format of a category's codes, if the metadata depends on it
} StoredType;

// The usual words for a missing cell, such as NA, in a column that is stored as text. A set has a
// bit for each of usual_missing_words.
typedef struct {
    unsigned seen, real; // the real ones are levels
    bool has_nulls;      // its format marks a missing cell without a word
    bool has_blanks;     // some cell is missing without one
    bool is_all;         // it holds no other value
} MissingWords;

typedef struct {
    const char *name; // UTF-8, trimmed
    ColumnType type;
    bool is_index;    // the row labels that pandas and R write: never a feature
    bool is_unnamed;  // an index whose name is only ours
    bool is_category; // by its stored type, even if its levels are numbers
    bool is_whole;    // it is stored as text, and all of its numbers are integers
    bool needs_text;  // a double would lose something: 007, a 19-digit id, a date, true
    bool is_empty;    // its cells are text, and all missing
    bool has_numbers;
    bool has_marks; // such as . or None, which are missing unless it is read as categories
    // What its text could be instead, if the other table of a pair says so.
    bool may_be_empty, may_be_duration, may_be_text;
    bool fits_float; // known without reading it again: float32 holds every value
    bool is_half;    // it is stored as float16
    bool is_nested;  // refused if it is used, and otherwise copied as missing
    bool is_unused;  // by ReadOptions.use
    bool is_kept;    // by --keep, as an outcome, a target or a treatment
    Pending pending;
    CellStyle style;
    MissingWords words;
    StoredType stored;
    const char *copy_format;         // the Arrow format that its text calls for, once a copy asks
    const KnownColumn *known;        // how a model read it, for a column that is stored as text
    const char *subheading;          // its cell in the second line of the header, or NULL
    int longest;                     // bytes, of a cell read as text
    const char *first_word;          // of a text column: "row 3 holds 'Oslo'"
    const char *problem;             // why it can be used only under --categorical, or NULL
    const char *remark;              // a note for whoever uses it as a feature, or NULL
    const struct Evidence *evidence; // in a part, of a column that is stored as text
} Column;

const char *column_type_name(ColumnType type);
