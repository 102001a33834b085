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
    bool has_signed_codes;
} ArrowType;

// The 77 digits of the widest decimal, with a sign, a point and an exponent.
enum { ARROW_TEXT_SIZE = 96 };

ArrowType arrow_type_of(const struct ArrowSchema *field);

// Sets all that the type tells of a column.
void arrow_describe_column(const ArrowType *type, Column *column);

// The value of a key of the metadata. Empty when there is none.
Span arrow_metadata(const struct ArrowSchema *schema, const char *key);

// Makes and names the table's columns, with pandas' index first. `fields` gives each one's field.
Status arrow_make_columns(Table *table, struct ArrowSchema *const *schemas, int64_t count,
                          Span pandas_metadata, int **fields);

// A cell's bytes, through runs and dictionaries. The text is NULL for a missing cell, and then the
// length is -1 if the array is damaged.
Span arrow_cell(const ArrowType *type, const struct ArrowArray *array, int64_t row);

// Refuses a cell that is damaged or too long.
Status arrow_check_cell(const Table *table, int64_t row, int column, Span cell);

// These take a cell that is present, of a kind before ARROW_TEXT. Times and durations are seconds.
double arrow_number(const ArrowType *type, Span cell);
Span arrow_format(const ArrowType *type, Span cell, char out[ARROW_TEXT_SIZE]);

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
