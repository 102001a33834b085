// The interface of the module that links Apache's libparquet. The module calls nothing of ours.
#pragma once

#include "table/arrow/abi.h"

#include <stdbool.h>

typedef struct {
    bool is_out_of_memory, is_unsupported;
    char text[256];
} ParquetError;

typedef struct ParquetDecoder ParquetDecoder;
typedef struct ParquetEncoder ParquetEncoder;

// What the footer says. The decoder owns all of it.
typedef struct {
    const struct ArrowSchema *schema;
    const char *is_empty; // by field: the statistics count only nulls
    int group_count;
    const int64_t *group_starts; // the first row of each row group, and then the number of rows
} ParquetFooter;

typedef struct {
    const char *name;
    const char *format;          // of its values, in the Arrow C data interface
    const char *codes;           // the same for a category's codes, or NULL
    const char *const *metadata; // key, value, key, value, ..., NULL
} ParquetColumn;

typedef struct {
    const char *start;
    int length;
} ParquetBytes;

// One of the arrays is set. Numbers and integers are cast to what the column stores; the bytes are
// those of an Arrow array.
typedef struct {
    int count;
    const bool *is_present;
    const double *numbers;
    const int64_t *integers;
    const ParquetBytes *bytes;
} ParquetCells;

typedef struct {
    int column_count;
    const ParquetColumn *columns;
    const char *const *metadata; // key, value, key, value, ..., NULL
    void (*write)(void *context, const void *data, int64_t bytes);
    void *context;
} ParquetPlan;

// A function that returns false has filled the error.
typedef struct {
    const char *version; // of the mmd_dist that it was built with

    bool (*open)(int descriptor, ParquetDecoder **, ParquetFooter *, ParquetError *);
    // Starts on one row group. The fields are flat and rise, and are a batch's children.
    bool (*start)(ParquetDecoder *, int group, const int *fields, int count, ParquetError *);
    // Fails after the group's last row. The caller releases the batch.
    bool (*next)(ParquetDecoder *, struct ArrowArray *batch, ParquetError *);
    void (*stop)(ParquetDecoder *); // frees the row group's pages
    void (*close)(ParquetDecoder *);

    // A file is PAR1, pieces and a footer. A piece is the row groups that one rank writes in a row.
    bool (*create)(const ParquetPlan *, ParquetEncoder **, ParquetError *);
    // Every column gets the same rows, in column order.
    bool (*add)(ParquetEncoder *, int column, const ParquetCells *, ParquetError *);
    // The piece's description lasts until the next call.
    bool (*end_piece)(ParquetEncoder *, const char **description, int64_t *size, ParquetError *);
    // Enters a piece of any rank in the footer, now that its place in the file is known.
    bool (*list_piece)(ParquetEncoder *, const char *description, int64_t size, int64_t offset,
                       ParquetError *);
    bool (*write_footer)(ParquetEncoder *, ParquetError *);
    void (*destroy)(ParquetEncoder *);
} ParquetModule;
