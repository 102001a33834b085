// Every part is opened once, by one rank, to count its rows and to see what its columns hold.
#include "table/formats.h"

#include "table/cells/evidence.h"
#include "table/parts/dialects.h"
#include "table/parts/index.h"
#include "table/parts/parts.h"
#include "table/pieces.h"
#include "table/reading.h"

#include <stdlib.h>

// Opening a file takes about as long as reading this much of it.
enum { OPENING_BYTES = 1 << 16 };

// What this rank has seen in its parts.
typedef struct {
    int64_t first, end; // of its parts
    int64_t rows, places;
    RunList *left_out;
    bool may_hold_extra_rows;
    ColumnTraits *traits;
    Evidence *evidence;
    DialectKinds *dialects;
    char remark[ERROR_MESSAGE_SIZE]; // the first that a part made
    Arena *scratch;
} PartsSummary;

// Consecutive parts of about equal bytes, so that a rank later scans mostly the parts it opened.
static void share_out(Comm comm, const Listing *listing, PartsSummary *summary) {
    double total = 0, before = 0;
    for (int64_t p = 0; p < listing->count; p++)
        total += (double)listing->files[p].bytes + OPENING_BYTES;
    for (int64_t p = 0; p < listing->count; p++) {
        const double cost = (double)listing->files[p].bytes + OPENING_BYTES;
        const int owner = (int)((before + cost / 2) / total * comm.size);
        summary->first += owner < comm.rank;
        summary->end += owner <= comm.rank;
        before += cost;
    }
}

// The model is the first part, unless that has too few rows to show a header and the types; then it
// is the largest. Meanwhile the other ranks open their own first parts.
static Status open_model(Parts *parts, const PartsSummary *summary, OpenPart **model) {
    const Comm comm = parts->table->comm;
    const PartFile *files = parts->listing.files;
    const bool is_open = summary->first < summary->end && files[summary->first].bytes > 0 &&
                         parts_open_alone(parts, summary->first, model) == STATUS_OK;
    if (comm_any(comm, is_open && summary->first == 0 && (*model)->table.rows.total > 1))
        return STATUS_OK;
    for (int64_t p = 0; p < parts->listing.count; p++)
        parts->model = files[p].bytes > files[parts->model].bytes ? p : parts->model;
    const bool is_own = parts->model >= summary->first && parts->model < summary->end;
    return comm_agree(comm, is_own ? parts_open_alone(parts, parts->model, model) : STATUS_OK);
}

// Some writers also keep a folder's column in the files, and then that one is read.
static Status add_hive_columns(Parts *parts) {
    Table *table = parts->table;
    const bool has_names = table->has_names;
    TRY(table_settle_names(table));
    int count = parts->stored_count = table->column_count;
    HiveFolder folder;
    for (const char *at = parts->listing.files[parts->model].name; hive_next(&at, &folder);)
        if (table_find(table, folder.key) < 0)
            table_name_column(table, count++, span_of(folder.key));
    table->column_count = count;
    table->has_names = has_names;
    return table_settle_names(table);
}

static int count_hive_folders(const PartFile *file) {
    HiveFolder folder;
    int count = 0;
    for (const char *at = file->name; hive_next(&at, &folder);)
        count++;
    return count;
}

static Status summarise_folders(const Parts *parts, const PartFile *file, int64_t rows,
                                PartsSummary *summary) {
    const Table *table = parts->table;
    const PartFile *model = &parts->listing.files[parts->model];
    bool is_alike = count_hive_folders(file) == count_hive_folders(model);
    for (int c = parts->stored_count; c < table->column_count && is_alike; c++) {
        HiveFolder folder;
        Evidence evidence = {0};
        is_alike = hive_find(table, file->name, c, &folder);
        if (is_alike)
            evidence_add(&evidence, table->rules, 0, span_of(folder.value));
        for (int kind = 0; kind < KIND_MISSING; kind++)
            evidence.counts[kind] *= rows;
        evidence_append(&summary->evidence[c], &evidence, summary->rows);
        summary->traits[c].has_evidence = true;
    }
    return is_alike ? STATUS_OK
                    : REFUSE("%s: %s is not under the same key=value folders as %s; move it, or "
                             "name the parts with a quoted glob",
                             table->path, file->path, model->path);
}

// gzip gives even no bytes a header, which may hold the file's name.
static bool is_empty(const PartFile *file) {
    enum { LARGEST_EMPTY_GZIP = 300 };
    Stream *stream = NULL;
    const bool holds_nothing =
        file->bytes == 0 || (file->bytes <= LARGEST_EMPTY_GZIP &&
                             stream_open(file->path, 0, &stream) == STATUS_OK && stream->size == 0);
    stream_close(&stream);
    return holds_nothing;
}

static Status summarise_part(Parts *parts, int64_t number, PartsSummary *summary) {
    const PartFile *file = &parts->listing.files[number];
    // Spark leaves such files for empty partitions of text. In other formats they are cut short.
    if (is_empty(file))
        return parts->table->rules->delimiter
                   ? STATUS_OK
                   : REFUSE("%s is empty; copy or save it again, or remove it", file->path);
    OpenPart *part;
    TRY(table_watch_file(parts->table, file->path));
    TRY(parts_open(parts, number, &part));
    Table *own = &part->table;
    const int64_t rows = own->rows.total;
    // From here on it is the whole table that leaves them out.
    run_list_append(summary->left_out, &own->left_out, summary->places);
    own->rows = range_of_rank(own->comm, table_places(own));
    own->left_out = (LeftOut){0};
    summary->places += parts->metadata[number].rows = own->rows.total;
    if (rows == 0)
        return STATUS_OK;
    for (int c = 0; c < parts->stored_count; c++) {
        const Column *column = part->columns[c] >= 0 ? &own->columns[part->columns[c]] : NULL;
        if (column)
            traits_add(&summary->traits[c], column);
        if (column && column->evidence)
            evidence_append(&summary->evidence[c], column->evidence, summary->rows);
        if (column && column->evidence && own->rules->delimiter)
            dialects_add(&summary->dialects[c], own->rules->delimiter, column->evidence);
    }
    TRY(summarise_folders(parts, file, rows, summary));
    if (own->remark && !summary->remark[0])
        snprintf(summary->remark, sizeof summary->remark, "%s", own->remark);
    summary->rows += rows;
    summary->may_hold_extra_rows |= own->may_hold_extra_rows;
    parts->metadata[number].bytes = own->stream->encoding ? 0 : own->stream->size;
    return STATUS_OK;
}

static Status summarise_parts(Parts *parts, PartsSummary *summary) {
    TRY(add_hive_columns(parts));
    summary->traits = ARENA_ARRAY(summary->scratch, ColumnTraits, parts->table->column_count);
    summary->evidence = ARENA_ARRAY(summary->scratch, Evidence, parts->table->column_count);
    summary->dialects = ARENA_ARRAY(summary->scratch, DialectKinds, parts->table->column_count);
    TRY(arena_status(summary->scratch));
    for (int64_t p = summary->first; p < summary->end; p++)
        TRY(summarise_part(parts, p, summary));
    return STATUS_OK;
}

static Status count_rows(Parts *parts) {
    Table *table = parts->table;
    const int64_t count = parts->listing.count;
    comm_reduce_all(table->comm, parts->metadata, count * sizeof(PartMetadata) / sizeof(int64_t),
                    MPI_INT64_T, MPI_SUM);
    parts->starts = ARENA_ARRAY(&table->arena, int64_t, count + 1);
    TRY(comm_agree(table->comm, arena_status(&table->arena)));
    for (int64_t p = 0; p < count; p++)
        parts->starts[p + 1] = parts->starts[p] + parts->metadata[p].rows;
    table->rows = range_of_rank(table->comm, parts->starts[count]);
    return STATUS_OK;
}

// Spreadsheets leave columns with neither a name nor a cell. A single text file drops them; here
// they stay, but are no features. Without a header, only the last ones can be told from real ones.
static void set_void_columns_aside(const Parts *parts, const Evidence *evidence) {
    const Table *table = parts->table;
    for (int c = parts->stored_count - 1; c > 0; c--) {
        char position[16];
        snprintf(position, sizeof position, "%d", c);
        if (evidence[c].longest == 0 && !evidence[c].has_missing_word &&
            strcmp(table->columns[c].name, position) == 0 &&
            !reading_at(table->rules->options.known, c))
            table->columns[c].is_index = true;
        else if (!table->has_names)
            break;
    }
}

static Status decide_types(Parts *parts, PartsSummary *summary) {
    Table *table = parts->table;
    int *columns = ARENA_ARRAY(summary->scratch, int, table->column_count), count = 0;
    TRY(comm_agree(table->comm, arena_status(summary->scratch)));
    traits_pool(table, summary->traits);
    evidence_pool(table->comm, summary->evidence, table->column_count,
                  comm_sum_below(table->comm, summary->rows));
    if (table->rules->delimiter)
        set_void_columns_aside(parts, summary->evidence);
    for (int c = 0; c < table->column_count; c++) {
        if (summary->traits[c].has_evidence) {
            summary->evidence[count] = summary->evidence[c];
            columns[count++] = c;
        }
    }
    decide_column_types(table, summary->evidence, columns, count);
    if (table->rules->delimiter)
        dialects_check(table, summary->dialects);
    return comm_agree(table->comm, arena_status(&table->arena));
}

static void describe(Parts *parts, PartsSummary *summary) {
    Table *table = parts->table;
    const Comm comm = table->comm;
    const int root = (int)comm_min(comm, summary->remark[0] ? comm.rank : comm.size);
    if (root < comm.size) {
        comm_broadcast(comm, summary->remark, sizeof summary->remark, root);
        table->remark = arena_printf(&table->arena, "%s", summary->remark);
    }
    json_object_del(table->layout, "row_groups");
    json_object_set_new(table->layout, "parts", json_integer(parts->listing.count));
}

static Status make_index(const Parts *parts) {
    Table *table = parts->table;
    return comm_agree(table->comm, part_index_make(&parts->listing, parts->starts, parts->skipped,
                                                   &table->arena, &table->parts));
}

// All ranks can share a lone part by bytes, as they do any file.
static Status open_lone_part(Parts *parts) {
    Table *table = parts->table;
    SCOPED(table_close) Table folder = *table;
    folder.reader = NULL;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", parts->listing.files[0].path, parts->dataset ? ":" : "",
             parts->dataset ? parts->dataset : "");
    TRY(parts->open_file(folder.comm, path, &folder.rules->options, table));
    json_object_set_new(table->layout, "parts", json_integer(1));
    parts->starts = ARENA_ARRAY(&table->arena, int64_t, 2);
    TRY(comm_agree(folder.comm, arena_status(&table->arena)));
    parts->starts[1] = table_places(table);
    return make_index(parts);
}

static Status open_table(Table *table, const TableSource *source) {
    const Comm comm = table->comm;
    Parts *parts = ARENA_ARRAY(&table->arena, Parts, 1);
    char *path = arena_printf(&table->arena, "%s", source->path);
    TRY(comm_agree(comm, arena_status(&table->arena)));
    parts->table = table;
    parts->open_file = source->open_other;
    parts->dataset = source->dataset ? source->dataset : split_glob_dataset(path);
    table->reader = &parts_reader, table->state = parts;
    TRY(listing_make(comm, path, &table->arena, &parts->listing));
    TRY(parts_sift(parts));
    if (table->rules->options.part_order == ORDER_NATURAL)
        qsort(parts->listing.files, parts->listing.count, sizeof(PartFile),
              listing_compare_naturally);
    if (parts->listing.count == 1 && count_hive_folders(parts->listing.files) == 0)
        return open_lone_part(parts);
    parts->metadata = ARENA_ARRAY(&table->arena, PartMetadata, parts->listing.count);
    TRY(comm_agree(comm, arena_status(&table->arena)));

    SCOPED_ARENA(scratch);
    SCOPED(run_list_release) RunList left_out = {0};
    PartsSummary summary = {.left_out = &left_out, .scratch = &scratch};
    share_out(comm, &parts->listing, &summary);
    OpenPart *model = &parts->open[0];
    TRY(open_model(parts, &summary, &model));
    const int root = (int)comm_sum_i64(comm, summary.end <= parts->model);
    TRY(pieces_copy_columns(table, &model->table, root,
                            count_hive_folders(&parts->listing.files[parts->model])));
    TRY(comm_agree(comm, summarise_parts(parts, &summary)));
    TRY(count_rows(parts));
    TRY(make_index(parts));
    TRY(table_leave_out(table, &left_out, parts->starts[summary.first]));
    if (!table->rules->options.takes_all_files)
        TRY(comm_agree(comm, comm.rank == 0 ? parts_refuse_twins(parts) : STATUS_OK));
    TRY(decide_types(parts, &summary));
    describe(parts, &summary);
    table->may_hold_extra_rows = comm_any(comm, summary.may_hold_extra_rows);
    return pending_settle_used(table);
}

static bool probe(const TableSource *source) {
    return names_parts(source->path);
}

const TableFormat parts_format = {
    .probe = probe, .open = open_table, .takes_any_path = true, .has_datasets = true};
