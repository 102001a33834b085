// Opens a table in memory by its name, and a file in the format that its content shows.
#include "table/formats.h"
#include "table/memory.h"
#include "table/rows/extra_rows.h"
#include "table/rows/real_rows.h"

#include <unistd.h>

// The first whose probe accepts the source opens it.
static const TableFormat *const formats[] = {&parts_format, &parquet_format, &hdf5_format,
                                             &idx_format,   &npy_format,     &foreign_format,
                                             &text_format};

enum { PROBE_BYTES = 512 };

static _Thread_local const MemoryTable *in_use;

void memory_tables_use(const MemoryTable *tables) {
    in_use = tables;
}

const MemoryTable *memory_table_find(const char *name) {
    for (const MemoryTable *table = in_use; table && table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
}

// Cuts file.h5:/dataset at the first colon that ends an existing file's name.
static const char *split_dataset(char *path) {
    if (access(path, F_OK) == 0)
        return NULL;
    for (char *colon = strchr(path, ':'); colon; colon = strchr(colon + 1, ':')) {
        *colon = '\0';
        if (access(path, F_OK) == 0)
            return colon + 1;
        *colon = ':';
    }
    return NULL;
}

static Status open_stream(Table *table, TableSource *source) {
    char *start = ARENA_ARRAY(&table->arena, char, PROBE_BYTES);
    TRY(arena_status(&table->arena));
    const PartFacts *part = table->rules->options.part;
    TRY(stream_open(source->path, part ? part->bytes : 0, &table->stream));
    TRY(table_watch_file(table, source->path));
    source->stream = table->stream;
    source->start = (Span){start, (int)min_i64(PROBE_BYTES, table->stream->size)};
    return stream_read(table->stream, 0, source->start.length, start);
}

static Status detect(Table *table, TableSource *source, int *row) {
    char *path = arena_printf(&table->arena, "%s", table->path);
    TRY(arena_status(&table->arena));
    *source = (TableSource){.path = path, .dataset = split_dataset(path), .open_other = table_open};
    for (*row = 0;; ++*row) {
        const TableFormat *format = formats[*row];
        if (!format->takes_any_path && !source->stream)
            TRY(open_stream(table, source));
        if (format->probe && !format->probe(source))
            continue;
        if (source->dataset && !format->has_datasets)
            return REFUSE("%s is not an HDF5 file, so it has no datasets; give the path alone",
                          path);
        return STATUS_OK;
    }
}

static Status open_source(Comm comm, const char *path, const ReadOptions *options, Table *table) {
    const MemoryTable *held = memory_table_find(path);
    if (held)
        return held->arrow ? table_from_arrow(comm, path, held->arrow, options, table)
                           : table_from_array(comm, path, held->array, options, table);
    TableSource source = {0};
    int row = 0;
    TRY(comm_agree(comm, table_begin(comm, path, options, table)));
    TRY(comm_agree(comm, detect(table, &source, &row)));
    const double size = source.stream ? (double)source.stream->size : 0;
    const double identity = size * LENGTH_OF(formats) + row;
    if (comm_min(comm, identity) != comm_max(comm, identity))
        return REFUSE("%s is not the same file on every rank; put it on a shared file system",
                      source.path);
    const Status opened = formats[row]->open(table, &source);
    // A change is the better explanation of whatever seemed wrong with the file.
    TRY(comm_agree(comm, table_check_unchanged(table)));
    TRY(opened);
    if (source.stream && !formats[row]->has_datasets)
        json_object_set_new(table->layout, "gzipped", json_boolean(source.stream->is_gzipped));
    return STATUS_OK;
}

Status table_open(Comm comm, const char *path, const ReadOptions *options, Table *table) {
    TRY(open_source(comm, path, options, table));
    // Text has been searched as it was opened, and other parts are searched together.
    if (table->rules->options.part)
        return STATUS_OK;
    if (table->may_hold_extra_rows) {
        table->may_hold_extra_rows = false;
        TRY(table_seek_extra_rows(table, NULL));
    }
    return table_judge_empty_rows(table);
}
