// Parquet. A scan decodes the columns that it wants from the row groups that it crosses, a batch
// at a time.
#include "table/formats.h"

#include "store/h5.h"
#include "table/arrow/cells.h"
#include "table/parquet/load.h"
#include "table/pieces.h"

#include <stdlib.h>

typedef struct {
    const Table *table;
    const ParquetModule *module;
    ParquetDecoder *decoder;
    ParquetFooter footer;
    ArrowColumns described;
    int *columns;              // by field of the file
    int *wanted, wanted_count; // the file's fields that this scan decodes, rising
    int *children;             // by column: its place among those
    int group;                 // that is being decoded, or -1
    struct ArrowArray decoded;
    ArrowBatch batch;
} ParquetTable;

static Status refuse_file(const Table *table, ParquetError *error) {
    if (error->is_out_of_memory)
        return FAIL("out of memory reading %s", table->path);
    // The text may quote the damaged bytes.
    error->text[strcspn(error->text, "\n")] = '\0';
    for (char *at = error->text; *at; at++)
        *at = *at < ' ' || *at > '~' ? '?' : *at;
    if (strcasestr(error->text, "crypt"))
        return REFUSE("%s is an encrypted Parquet file; save it without encryption", table->path);
    if (strstr(error->text, "magic bytes") || strstr(error->text, "file size is"))
        return REFUSE("%s is a Parquet file that is cut short or still being written; copy or save "
                      "it again",
                      table->path);
    if (error->is_unsupported)
        return REFUSE("%s uses a feature of Parquet that mmd_dist cannot read (%s); save it again "
                      "with the default encodings and compression",
                      table->path, error->text);
    return REFUSE("%s is a damaged Parquet file (%s); copy or save it again", table->path,
                  error->text);
}

static void release_batch(ParquetTable *p) {
    if (p->decoded.release)
        p->decoded.release(&p->decoded);
}

static void leave_group(ParquetTable *p) {
    release_batch(p);
    p->module->stop(p->decoder);
    p->group = -1;
}

static void choose_fields(ParquetTable *p, const Scan *scan) {
    p->wanted_count = 0;
    for (int field = 0; field < p->footer.schema->n_children; field++) {
        const int c = p->columns[field];
        const bool is_wanted = (scan->number_slots[c] >= 0 || scan->text_slots[c] >= 0) &&
                               p->batch.types[c].storage != STORED_NOWHERE;
        p->children[c] = is_wanted ? p->wanted_count : -1;
        if (is_wanted)
            p->wanted[p->wanted_count++] = field;
    }
}

// A row group can be decoded only from its start.
static Status decode_to(ParquetTable *p, int64_t row) {
    const int64_t *starts = p->footer.group_starts;
    ArrowBatch *batch = &p->batch;
    ParquetError error;
    if (p->group < 0 || row < batch->first || row >= starts[p->group + 1]) {
        int group = p->group < 0 || row < batch->first ? 0 : p->group;
        while (row >= starts[group + 1])
            group++;
        leave_group(p);
        if (!p->module->start(p->decoder, group, p->wanted, p->wanted_count, &error))
            return refuse_file(p->table, &error);
        p->group = group;
        batch->first = starts[group], batch->count = 0;
    }
    while (row >= batch->first + batch->count) {
        release_batch(p);
        if (!p->module->next(p->decoder, &p->decoded, &error))
            return refuse_file(p->table, &error);
        batch->first += batch->count;
        batch->count = min_i64(p->decoded.length, starts[p->group + 1] - batch->first);
        batch->arrays = p->decoded.children;
    }
    return STATUS_OK;
}

static Status put_range(const ParquetTable *p, Scan *scan) {
    for (int row = 0; row < scan->count; row++) {
        const int64_t label = arrow_range_at(&p->described, scan->first + row);
        TRY(arrow_put_cell(scan, row, 0, p->described.types,
                           (Span){(const char *)&label, sizeof label}));
    }
    return STATUS_OK;
}

static Status read_chunk(void *state, Scan *scan) {
    ParquetTable *p = state;
    const int64_t end = scan->first + scan->count;
    if (!scan->has_started) {
        leave_group(p);
        choose_fields(p, scan);
    }
    if (p->wanted_count == 0)
        p->batch.first = scan->first, p->batch.count = scan->count;
    for (int64_t row = scan->first; row < end; row = p->batch.first + p->batch.count) {
        if (p->wanted_count > 0)
            TRY(decode_to(p, row));
        TRY(arrow_read_batch(&p->batch, scan));
    }
    if (end == scan->end)
        leave_group(p);
    const bool wants_first = scan->number_slots[0] >= 0 || scan->text_slots[0] >= 0;
    return p->described.has_range && wants_first ? put_range(p, scan) : STATUS_OK;
}

static void close_table(void *state) {
    ParquetTable *p = state;
    release_batch(p);
    if (p->module)
        p->module->close(p->decoder);
}

// Release 0.1 alone did not give its version.
static void find_command_of_0_1(Table *table, const struct ArrowSchema *schema) {
    const Span text = arrow_metadata(schema, "provenance");
    json_t *provenance = json_loadb(text.text, text.length, 0, NULL);
    const char *command = json_string_value(json_object_get(provenance, "command_line"));
    if (command && !json_object_get(provenance, "program_version"))
        table->command_of_0_1 = arena_printf(&table->arena, "%s", command);
    json_decref(provenance);
}

// In a table that we wrote, only a null is missing.
static Status check_own_format(Table *table, const struct ArrowSchema *schema) {
    const Span name = arrow_metadata(schema, "format");
    const Span version = arrow_metadata(schema, "format_version");
    const FileFormat formats[] = {TABLE_FORMAT, WEIGHTS_FORMAT, PREDICTIONS_FORMAT};
    for (int i = 0; i < LENGTH_OF(formats); i++) {
        Span rest = name;
        if (!span_take(&rest, "mmd_dist ") || !span_is(rest, formats[i].name))
            continue;
        char digits[16];
        snprintf(digits, sizeof digits, "%.*s", version.length, version.text);
        if (strtol(digits, NULL, 10) > formats[i].version)
            return REFUSE("%s was written by a later mmd_dist; upgrade to read it", table->path);
        table->rules->has_no_missing_words = true;
        if (strcmp(formats[i].name, WEIGHTS_FORMAT.name) == 0)
            find_command_of_0_1(table, schema);
    }
    return STATUS_OK;
}

static Status describe(Table *table, ParquetTable *p, Arena *scratch, ColumnTraits **traits) {
    const struct ArrowSchema *schema = p->footer.schema;
    const int64_t rows = p->footer.group_starts[p->footer.group_count];
    TRY(check_own_format(table, schema));
    TRY(arrow_make_columns(table, schema->children, schema->n_children,
                           arrow_metadata(schema, "pandas"), rows, &p->described));
    p->columns = ARENA_ARRAY(&table->arena, int, table->column_count);
    p->wanted = ARENA_ARRAY(&table->arena, int, table->column_count);
    p->children = ARENA_ARRAY(&table->arena, int, table->column_count);
    *traits = ARENA_ARRAY(scratch, ColumnTraits, table->column_count);
    TRY(arenas_status(scratch, &table->arena));
    p->batch = (ArrowBatch){.fields = p->children, .types = p->described.types};
    for (int c = 0; c < table->column_count; c++) {
        const int field = p->described.fields[c];
        p->columns[field] = c;
        p->children[c] = -1;
        table->columns[c].is_empty |= field < schema->n_children && p->footer.is_empty[field];
        traits_add(&(*traits)[c], &table->columns[c]);
    }
    table->rows = range_of_rank(table->comm, rows);
    json_object_update_new(table->layout, json_pack("{s:s, s:i}", "format", "parquet", "row_groups",
                                                    p->footer.group_count));
    return STATUS_OK;
}

static Status read_footer(Table *table, const Stream *stream) {
    static const TableReader reader = {
        .read_chunk = read_chunk, .close = close_table, .settle = pending_settle};
    if (stream->is_gzipped)
        return REFUSE("%s is a gzipped Parquet file; unpack it with gunzip", table->path);
    ParquetTable *p = ARENA_ARRAY(&table->arena, ParquetTable, 1);
    TRY(arena_status(&table->arena));
    *p = (ParquetTable){.table = table, .group = -1};
    table->reader = &reader, table->state = p;
    TRY(parquet_load(table->path, &p->module));
    ParquetError error;
    return p->module->open(stream->descriptor, &p->decoder, &p->footer, &error)
               ? STATUS_OK
               : refuse_file(table, &error);
}

static Status open_table(Table *table, const TableSource *source) {
    SCOPED_ARENA(scratch);
    ColumnTraits *traits = NULL;
    TRY(comm_agree(table->comm, read_footer(table, source->stream)));
    TRY(comm_agree(table->comm, describe(table, table->state, &scratch, &traits)));
    traits_pool(table, traits);
    table->may_hold_extra_rows = true;
    return pending_settle_used(table);
}

// The magic word alone is what a writer leaves when it is killed before its first row group.
static bool probe(const TableSource *source) {
    Span rest = source->start;
    return (span_take(&rest, "PAR1") || span_take(&rest, "PARE")) &&
           (rest.length == 0 || is_binary((Span){rest.text, (int)min_i64(rest.length, 4)}));
}

const TableFormat parquet_format = {.probe = probe, .open = open_table};
