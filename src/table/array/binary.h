// What the binary formats share. Their rows are loaded as raw slabs, one for each dataset, and
// every column is a field of one slab.
#pragma once

#include "table/reader.h"
#include "text/transcoder.h"

typedef enum {
    ELEMENT_FLOAT,
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED,
    ELEMENT_BYTES,   // text of a fixed size, padded with zeros
    ELEMENT_UCS4,    // the same, with four bytes a character
    ELEMENT_POINTER, // to terminated text
} ElementKind;

typedef struct {
    ElementKind kind;
    int bytes;
    bool is_swapped; // not in this machine's byte order
} Element;

typedef struct {
    int slab;
    int64_t offset; // in a row
    Element element;
    bool is_boolean;
    bool is_transcoded;         // its text is not UTF-8
    bool was_half;              // the file holds float16, which its library widens
    double ticks_a_second;      // above 0 for a time, counted from 1970
    bool is_duration;           // its ticks are no time, but a number of seconds
    Names labels;               // for an integer that stands for a word; other integers are missing
    const int64_t *label_codes; // NULL for 0, 1, ...
} Field;

typedef struct {
    int64_t row_bytes;
    bool by_columns; // each field's values are together, from offset × count
    int64_t first, count, capacity;
    char *data;
} Slab;

// The first member of a format's own state.
typedef struct BinaryTable BinaryTable;

// Local. Fills slab->data with the rows from slab->first.
typedef Status LoadRows(BinaryTable *binary, Slab *slab);

struct BinaryTable {
    const Table *table;
    LoadRows *load;
    Field *fields; // one for each column
    Slab *slabs;
    int slab_count;
    char *text; // room for any one cell
    Transcoder *transcoder;
    char *transcoded; // the last cell that it gave
    int64_t transcoded_room;
};

// Local. For a table that has its columns: makes room for its fields and slabs.
Status binary_begin(Table *table, BinaryTable *binary, LoadRows *load, int slab_count);

// Local. The same, and makes the table's reader and its state, zeroed, of the format's own size.
Status binary_begin_one_slab(Table *table, size_t state_size, LoadRows *load, const char *format);

// Local. Makes all columns neighbours of the first, and like it.
void binary_lay_out_matrix(Table *table, Field first, bool by_columns);

// Collective, once the fields and slabs are described. Finds the columns' types.
Status binary_finish(Table *table);

// For TableReader.
Status binary_read_chunk(void *state, Scan *scan);
void binary_close(void *state);
