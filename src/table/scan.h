// Reads chosen columns of this rank's rows, a cache-sized chunk at a time:
//
//     SCOPED(scan_end) Scan scan = {0};
//     TRY(scan_begin_all(table, &scan));
//     while (scan_next(&scan))
//         use(scan.first, scan.count, scan.numbers, scan.texts);
//     TRY(scan_status(&scan));
//
// Ranks see different numbers of chunks, so the loop must hold no collective call. A table serves
// one scan at a time.
#pragma once

#include "table/table.h"
#include "text/text_pool.h"

// A scan may run this many rows past the rank's own, so that blocks of a fixed global size can be
// summed whole.
enum { SCAN_BLOCK_ROWS = 1024 };

typedef struct {
    int count;
    const int *columns; // each at most once
} ColumnList;

typedef struct Origins Origins;
// What a scan's texts are for, if they are to be written out again (table/copy.h).
typedef struct {
    bool is_copy;  // a time shows its zone, and a duration every digit
    bool is_typed; // a column with a StoredType gives its stored integers, and bytes in hexadecimal
    bool is_key;   // --na does not apply
} CopyMode;

typedef struct {
    const Table *table;
    ColumnList as_numbers, as_texts;
    int *number_slots, *text_slots; // [table->column_count] places in a row of the chunk, or -1

    // The current chunk, which the caller may change.
    int64_t first; // global row
    int count;
    double *numbers;    // [count][as_numbers.count]; NaN is missing
    const char **texts; // [count][as_texts.count]; NULL is missing

    int capacity; // the most rows in a chunk: a power of two, at most SCAN_BLOCK_ROWS
    int64_t end;
    bool has_started; // an earlier chunk has been read
    int sentinel_count;
    double *sentinels; // [sentinel_count][as_numbers.count] the words of --na, by column
    Origins *origins;  // see table/origins.h; usually NULL
    bool allows_infinity;
    bool is_verbatim; // local numbers and dates are not rewritten
    bool omits_marks; // a mark among numbers or dates is missing as text too, and no level
    CopyMode copy;
    Status status;
    TextPool pool;
    Arena arena;
} Scan;

// Collective. Refuses a text column among `as_numbers`; scan_next fails at an infinity.
Status scan_begin(const Table *table, ColumnList as_numbers, ColumnList as_texts, Scan *scan);

// Collective. Every column, in the form that loses nothing: for copying a table.
Status scan_begin_all(const Table *table, Scan *scan);

// Local. Moves the scan to the blocks that start in this rank's rows.
void scan_align_to_blocks(Scan *scan);

// Local. False at the end, and after a failure.
bool scan_next(Scan *scan);

// Local. Makes one cell of the chunk missing; `row` counts from the chunk's start.
void scan_blank(Scan *scan, int row, int column);

// Collective.
Status scan_status(const Scan *scan);

void scan_end(Scan *scan);
