#include "table/formats.h"

#include "store/h5_reader.h"
#include "store/h5_strings.h"
#include "store/h5_trial.h"
#include "store/json.h"
#include "table/hdf5/reader.h"

#include <stdlib.h>

enum { FIRST_USER_BLOCK = 512, LAST_USER_BLOCK = 1 << 20 };

static void free_strings(Dataset *dataset, const Slab *slab) {
    if (dataset->loaded_bytes == 0 || !dataset->holds_pointers)
        return;
    const hsize_t elements = dataset->loaded_bytes / H5Tget_size(dataset->memory_type);
    SCOPED_H5 space = H5Screate_simple(1, &elements, NULL);
    H5Dvlen_reclaim(dataset->memory_type, space, H5P_DEFAULT, slab->data);
    memset(slab->data, 0, slab->capacity * slab->row_bytes);
    dataset->loaded_bytes = 0;
}

static Status load_rows(BinaryTable *binary, Slab *slab) {
    Dataset *dataset = &((H5Table *)binary)->datasets[slab - binary->slabs];
    free_strings(dataset, slab);
    dataset->loaded_bytes = slab->count * slab->row_bytes;
    h5_watch.string_reads += dataset->holds_pointers;
    const char *failure = h5_read_slab(dataset->id, dataset->memory_type, dataset->row_axis,
                                       slab->first, slab->count, slab->data);
    h5_watch.string_reads += dataset->holds_pointers;
    if (failure)
        return REFUSE("%s is damaged: cannot read '%s' (%s); copy or save it again",
                      binary->table->path, dataset->name, failure);
    return STATUS_OK;
}

static void close_file(void *state) {
    H5Table *h5 = state;
    for (int i = 0; i < h5->dataset_count; i++) {
        if (h5->binary.slabs)
            free_strings(&h5->datasets[i], &h5->binary.slabs[i]);
        h5_close(&h5->datasets[i].memory_type);
        h5_close(&h5->datasets[i].id);
    }
    binary_close(&h5->binary);
    h5_close(&h5->group);
    h5_close(&h5->file);
}

// The signature may follow a block of the user's own, as MATLAB's does.
static bool has_signature(Stream *stream) {
    char signature[8];
    const int64_t last = min_i64(stream->size - 8, stream->is_gzipped ? 512 : LAST_USER_BLOCK);
    for (int64_t at = 0; at <= last; at = max_i64(2 * at, FIRST_USER_BLOCK))
        if (stream_read(stream, at, sizeof signature, signature) == STATUS_OK &&
            memcmp(signature, "\x89HDF\r\n\x1a\n", sizeof signature) == 0)
            return true;
    return false;
}

// Every rank reads by itself. MPI-IO would gain nothing for whole blocks of rows, and it fails on
// virtual datasets and on long paths.
static Status open_file(H5Table *h5) {
    if (!has_signature(h5->table->stream))
        return REFUSE("%s is a damaged HDF5 file; copy or save it again", h5->file_path);
    if (h5->table->stream->is_gzipped)
        return REFUSE("%s is a gzipped HDF5 file; unpack it with gunzip", h5->file_path);
    SCOPED_H5 access = h5_unlocked_access();
    h5->file = H5Fopen(h5->file_path, H5F_ACC_RDONLY, access);
    if (h5->file > 0)
        return h5->table->comm.rank == 0 ? h5_check_string_heaps(h5->file, h5->file_path)
                                         : STATUS_OK;
    const char *reason = h5_reason();
    if (strstr(reason, "truncated"))
        return REFUSE("%s is cut short; copy or save it again", h5->file_path);
    return REFUSE("%s is damaged or still being written (%s); close it in the program that wrote "
                  "it, or save it again",
                  h5->file_path, reason);
}

static Status find_table(H5Table *h5, const char *name) {
    CellRules *rules = h5->table->rules;
    int version;
    TRY(h5_check_version(h5->file, h5->file_path, WEIGHTS_FORMAT, &version));
    Arena *arena = &h5->table->arena;
    if (version > 0 && strncmp(attribute_text(h5->file, "program_version", arena), "0.1.", 4) == 0)
        h5->table->command_of_0_1 = attribute_text(h5->file, "command_line", arena);
    TRY(h5_check_version(h5->file, h5->file_path, PREDICTIONS_FORMAT, &version));
    const bool has_blocks = has_link(h5->file, "column_blocks");
    TRY(h5_check_version(h5->file, h5->file_path, has_blocks ? BLOCKS_FORMAT : TABLE_FORMAT,
                         &version));
    rules->has_no_missing_words = version > 0;
    const char *usual = rules->options.usual_dataset;
    if (!name && usual && has_link(h5->file, usual))
        name = usual;
    TRY(hdf5_find(h5, name));
    return hdf5_count_columns(h5);
}

// A table of ours starts with the levels of its index, unless a single dataset was asked for.
static void mark_index(H5Table *h5) {
    Table *table = h5->table;
    const long count = strtol(attribute_text(h5->file, "index_columns", &table->arena), NULL, 10);
    for (int c = 0; c < count && count < table->column_count && table->rules->has_no_missing_words;
         c++)
        table->columns[c].is_index = true;
}

static Status describe(H5Table *h5, const char *name) {
    static const char *const layouts[] = {"one dataset", "a dataset for each column",
                                          "pandas, fixed", "pandas, table", "blocks of columns"};
    Table *table = h5->table;
    TRY(open_file(h5));
    TRY(find_table(h5, name));
    TRY(binary_begin(table, &h5->binary, load_rows, h5->dataset_count));
    TRY(hdf5_describe_columns(h5));
    // To read one column of a matrix is to read them all.
    table->may_hold_extra_rows =
        h5->dataset_count > 1 ||
        (h5->dataset_count == 1 && H5Aexists(h5->datasets[0].id, "empty_rows") > 0);
    mark_index(h5);
    json_object_update_new(table->layout,
                           json_pack("{s:s, s:o, s:s}", "format", "hdf5", "dataset",
                                     json_text(h5->where), "layout", layouts[h5->layout]));
    return table_settle_names(table);
}

static bool probe(const TableSource *source) {
    Span start = source->start;
    return has_signature(source->stream) ||
           (is_binary(start) && (span_take(&start, "\x89HD") || span_take(&start, "MATLAB 7.3")));
}

// Rank 0 has looked further than the others.
static Status share_remark(Table *table) {
    if (comm_any(table->comm, ((const H5Table *)table->state)->has_holes))
        json_object_set_new(table->layout, "unwritten_values", json_true());
    char *remark = (char *)table->remark;
    int64_t size = remark ? (int64_t)strlen(remark) : 0;
    TRY(comm_broadcast_bytes(table->comm, 0, &table->arena, &remark, &size));
    table->remark = size > 0 ? remark : table->remark;
    return STATUS_OK;
}

static Status open_hdf5(Table *table, const TableSource *source) {
    static const TableReader reader = {
        .read_chunk = binary_read_chunk, .close = close_file, .settle = pending_settle};
    SCOPED_H5_WATCH(table->path);
    h5_silence();
    H5Table *h5 = ARENA_ARRAY(&table->arena, H5Table, 1);
    TRY(comm_agree(table->comm, arena_status(&table->arena)));
    *h5 = (H5Table){.table = table, .file_path = source->path};
    table->reader = &reader, table->state = h5;
    TRY(comm_agree(table->comm,
                   table->comm.rank == 0 ? h5_trial(source->path, source->dataset) : STATUS_OK));
    const Status described = describe(h5, source->dataset);
    if (described != STATUS_OK)
        close_file(h5); // while it is watched, since it may be damaged
    TRY(comm_agree(table->comm, described));
    TRY(share_remark(table));
    TRY(hdf5_verify(h5));
    TRY(binary_finish(table));
    // Our own files are written whole or not at all.
    return table->rules->has_no_missing_words ? STATUS_OK : hdf5_look_for_zero_rows(h5);
}

const TableFormat hdf5_format = {.probe = probe, .open = open_hdf5, .has_datasets = true};
