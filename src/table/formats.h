// What a format provides. To add one, define its TableFormat in a folder of its own, declare it
// here and give it a row in table/open.c.
#pragma once

#include "table/reader.h"
#include "table/stream.h"

// What the user named.
typedef struct {
    const char *path;        // without the dataset; it lives as long as the table
    const char *dataset;     // what follows the colon in file.h5:/dataset, or NULL
    Stream *stream;          // the table's; NULL for a format that `takes_any_path`
    Span start;              // the first 512 bytes, after gzip is undone
    TableOpener *open_other; // table_open, for a format that is made of other tables
} TableSource;

typedef struct {
    bool (*probe)(const TableSource *source);                // local; NULL accepts anything
    Status (*open)(Table *table, const TableSource *source); // collective; the table is begun
    bool takes_any_path; // it is probed before the path is opened, so that may be a folder
    bool has_datasets;
} TableFormat;

extern const TableFormat hdf5_format, idx_format, npy_format, parquet_format, parts_format,
    text_format;

// Recognises what we do not read, and refuses it by name.
extern const TableFormat foreign_format;

// Local. Whether a file that began so would seem to have a byte-order mark or another format.
bool starts_with_signature(const char *text);

// Local. A header may begin with a format's magic word, but holds no control characters.
bool is_binary(Span start);
