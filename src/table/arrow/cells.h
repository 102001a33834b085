// Cells in Arrow's layout: their types, and their values as numbers and as text. All is local.
#pragma once

#include "table/arrow/abi.h"
#include "table/reader.h"

// Where a cell's bytes are.
typedef enum { STORED_NOWHERE, STORED_BITS, STORED_FIXED, STORED_OFFSETS, STORED_VIEWS } Storage;

// What they stand for. The kinds from ARROW_TEXT on are typed as the cells of a CSV file are.
typedef enum {
    ARROW_NULL,
    ARROW_NESTED, // or unknown
    ARROW_BOOLEAN,
    ARROW_SIGNED,
    ARROW_UNSIGNED,
    ARROW_FLOAT,
    ARROW_DECIMAL,
    ARROW_DATE, // days since 1970
    ARROW_TIMESTAMP,
    ARROW_PERIOD, // of pandas, which is read as its start
    ARROW_CLOCK,
    ARROW_DURATION,
    ARROW_INTERVAL,
    ARROW_TEXT,
    ARROW_BINARY,
    ARROW_UUID,
} ArrowKind;

typedef struct {
    ArrowKind kind;
    Storage storage;
    int bytes;  // of a fixed cell, or of an offset
    int places; // the stored integer counts units of 10^-places: of 1, or of a second
    int run_end_bytes, code_bytes; // above 0 for a run-end encoded array, and for a dictionary
    bool has_signed_codes, has_zone;
    char period, anchor; // Y, Q, M, W, B, H or T; and the month or the weekday on which one ends
} ArrowType;

// The 77 digits of the widest decimal, with a sign, a point and an exponent.
enum { ARROW_TEXT_SIZE = 96 };

// The type of plain cells with this format.
ArrowType arrow_plain_type(const char *format);

// The schema of a field's values, behind any runs and dictionary.
const struct ArrowSchema *arrow_values_of(const struct ArrowSchema *field);

// Without `reads_periods`, a period is the number that stores it.
ArrowType arrow_type_of(const struct ArrowSchema *field, bool reads_periods);

// Makes a type of 64-bit integers that of periods with a frequency such as "Q-DEC".
void arrow_apply_frequency(const char *frequency, ArrowType *type);

// Seconds from 1970 to the start of a period.
int64_t arrow_period_start(const ArrowType *type, int64_t ordinal);

// The value of a key of the metadata. Empty when there is none.
Span arrow_metadata(const struct ArrowSchema *schema, const char *key);

// The same for the first key that starts with `prefix`, which it gives too.
Span arrow_metadata_entry(const struct ArrowSchema *schema, const char *prefix, Span *key);

// In bytes; 0 without any.
int64_t arrow_metadata_size(const struct ArrowSchema *schema);

// Of a table's columns.
typedef struct {
    int *fields;
    ArrowType *types;
    // pandas stores a RangeIndex only in its metadata. It is column 0, with a field past the last.
    bool has_range;
    int64_t range_start, range_step;
} ArrowColumns;

// Makes, names and describes the table's columns, with pandas' index first. They borrow from the
// schemas.
Status arrow_make_columns(Table *table, struct ArrowSchema *const *schemas, int64_t count,
                          Span pandas_metadata, int64_t rows, ArrowColumns *columns);

static inline int64_t arrow_range_at(const ArrowColumns *columns, int64_t row) {
    return (int64_t)((uint64_t)columns->range_start + (uint64_t)columns->range_step * row);
}

// A cell's bytes, through runs and dictionaries. The text is NULL for a missing cell, and then the
// length is -1 if the array is damaged.
Span arrow_cell(const ArrowType *type, const struct ArrowArray *array, int64_t row);

// Refuses a cell that is damaged or too long.
Status arrow_check_cell(const Table *table, int64_t row, int column, Span cell);

// These take a cell that is present, of a kind before ARROW_TEXT. Times and durations are seconds.
double arrow_number(const ArrowType *type, Span cell);
Span arrow_format(const ArrowType *type, Span cell, char out[ARROW_TEXT_SIZE]);

// The same with a time's zone, and with every digit of a duration.
Span arrow_format_copy(const ArrowType *type, Span cell, char out[ARROW_TEXT_SIZE]);

// Stores any cell through its text; `row` counts in the chunk.
Status arrow_put_cell(Scan *scan, int row, int column, const ArrowType *type, Span cell);

// arrow_number for consecutive dates, timestamps or times of day.
void arrow_times(const ArrowType *type, const char *cells, int count, double *seconds);

// Consecutive rows of a table.
typedef struct {
    int64_t first, count;
    int64_t offset;                   // of the first row in each array
    struct ArrowArray *const *arrays; // by field
    const int *fields;                // by column; -1 for one that is absent
    const ArrowType *types;           // by column
} ArrowBatch;

// Fills the rows of the scan's chunk that the batch holds.
Status arrow_read_batch(const ArrowBatch *batch, Scan *scan);

static inline bool arrow_bit(const void *bits, int64_t position) {
    return ((const uint8_t *)bits)[position / 8] >> position % 8 & 1;
}
