#include "table/arrow/arrow.h"

#include "table/arrow/exchange.h"
#include "table/pieces.h"

#include <errno.h>
#include <stdlib.h>

void arrow_data_release(ArrowData *data) {
    for (int64_t i = 0; i < data->batch_count; i++)
        if (data->batches[i].release)
            data->batches[i].release(&data->batches[i]);
    free(data->batches);
    if (data->schema.release)
        data->schema.release(&data->schema);
    *data = (ArrowData){0};
}

// Returns an errno value, as the stream does.
static int drain(struct ArrowArrayStream *stream, ArrowData *data) {
    int code = stream->get_schema(stream, &data->schema);
    for (int64_t capacity = 0; code == 0; data->batch_count++) {
        if (data->batch_count == capacity) {
            capacity = 2 * capacity + 4;
            struct ArrowArray *batches = realloc(data->batches, capacity * sizeof *batches);
            if (!batches)
                return ENOMEM;
            data->batches = batches;
        }
        code = stream->get_next(stream, &data->batches[data->batch_count]);
        if (code != 0 || !data->batches[data->batch_count].release)
            break;
    }
    return code;
}

Status arrow_data_take(struct ArrowArrayStream *stream, const char *name, ArrowData *data) {
    *data = (ArrowData){0};
    if (!stream || !stream->release)
        return REFUSE("%s: its Arrow stream has been read already; export the table again", name);
    const int code = drain(stream, data);
    const char *reason = code != 0 && code != ENOMEM ? stream->get_last_error(stream) : NULL;
    if (code != 0)
        error_format("cannot read %s: %s", name, reason ? reason : strerror(code));
    stream->release(stream);
    return code == 0 ? STATUS_OK : code == ENOMEM ? STATUS_FAILED : STATUS_BAD_INPUT;
}

// What this rank holds, as a table of its own that is never scanned.
typedef struct {
    const ArrowData *data;
    Table *table;
    struct ArrowSchema *only_schema, **schemas; // by field
    ArrowColumns columns;
    int64_t rows;
} OwnFrame;

static bool is_struct(const ArrowData *data) {
    return strcmp(data->schema.format, "+s") == 0;
}

static Status describe_own(const Table *whole, OwnFrame *own) {
    const struct ArrowSchema *schema = &own->data->schema;
    TRY(table_begin(whole->comm, whole->path, &whole->rules->options, own->table));
    if (!schema->format)
        return REFUSE("%s has no Arrow schema", whole->path);
    own->only_schema = (struct ArrowSchema *)schema;
    own->schemas = is_struct(own->data) ? schema->children : &own->only_schema;
    json_object_set_new(own->table->layout, "format", json_string("arrow"));
    return arrow_make_columns(own->table, own->schemas,
                              is_struct(own->data) ? schema->n_children : 1,
                              arrow_metadata(schema, "pandas"), own->rows, &own->columns);
}

static bool is_whole(const ArrowType *type, const struct ArrowArray *array, int64_t rows) {
    if (!array || array->length < rows || array->offset < 0)
        return false;
    if (type->storage == STORED_NOWHERE)
        return true;
    if (type->run_end_bytes > 0)
        return array->n_children == 2;
    if (type->code_bytes > 0)
        return array->n_buffers == 2 && array->buffers[1] && array->dictionary;
    return array->n_buffers >= (type->storage >= STORED_OFFSETS ? 3 : 2) &&
           (array->buffers[1] || type->bytes == 0);
}

// The children of a null row of a struct may hold anything.
static bool is_null_row(const ArrowData *data, const struct ArrowArray *batch, int64_t row) {
    return is_struct(data) && batch->null_count != 0 && batch->n_buffers > 0 && batch->buffers[0] &&
           !arrow_bit(batch->buffers[0], batch->offset + row);
}

// The rows from `row` on that are all null, or all not.
static int64_t run_length(const ArrowData *data, const struct ArrowArray *batch, int64_t row) {
    if (!is_struct(data) || batch->null_count == 0)
        return batch->length - row;
    int64_t end = row + 1;
    while (end < batch->length && is_null_row(data, batch, end) == is_null_row(data, batch, row))
        end++;
    return end - row;
}

// A batch's arrays by field, and then that of a RangeIndex. `first` counts this rank's rows.
static struct ArrowArray **arrays_of(const OwnFrame *own, struct ArrowArray *batch, int64_t first,
                                     Arena *arena) {
    const int64_t count = is_struct(own->data) ? batch->n_children : 1;
    struct ArrowArray **arrays = ARENA_ARRAY(arena, struct ArrowArray *, count + 1);
    for (int64_t i = 0; i < count && arrays; i++)
        arrays[i] = is_struct(own->data) ? batch->children[i] : batch;
    if (!own->columns.has_range || !arrays)
        return arrays;
    const int64_t offset = is_struct(own->data) ? batch->offset : 0, end = offset + batch->length;
    int64_t *values = ARENA_ARRAY(arena, int64_t, end);
    const void **buffers = ARENA_ARRAY(arena, const void *, 2);
    arrays[count] = ARENA_ARRAY(arena, struct ArrowArray, 1);
    if (!values || !buffers || !arrays[count])
        return NULL;
    for (int64_t row = 0; row < batch->length; row++)
        values[offset + row] = arrow_range_at(&own->columns, first + row);
    buffers[1] = values;
    *arrays[count] = (struct ArrowArray){.length = end, .n_buffers = 2, .buffers = buffers};
    return arrays;
}

static Status refuse_batch(const Table *table) {
    return REFUSE("%s: an Arrow batch does not fit its schema", table->path);
}

// `next` has the fields and the first row.
static Status list_batches(Table *table, const OwnFrame *own, ArrowBatch next, BatchList *held) {
    const ArrowData *data = own->data;
    int64_t runs = 0;
    for (int64_t i = 0; i < data->batch_count; i++) {
        const struct ArrowArray *batch = &data->batches[i];
        if (batch->length != 0 && (batch->length < 0 || batch->offset < 0 ||
                                   batch->n_children != data->schema.n_children))
            return refuse_batch(table);
        for (int64_t row = 0; row < batch->length; row += run_length(data, batch, row))
            runs++;
    }
    held->batches = ARENA_ARRAY(&table->arena, ArrowBatch, runs);
    const ArrowType *nulls = ARENA_ARRAY(&table->arena, ArrowType, table->column_count);
    const int64_t first = next.first;
    for (int64_t i = 0; i < data->batch_count; i++) {
        struct ArrowArray *batch = &data->batches[i];
        if (batch->length == 0)
            continue;
        next.arrays = arrays_of(own, batch, next.first - first, &table->arena);
        TRY(arena_status(&table->arena));
        next.offset = is_struct(data) ? batch->offset : 0;
        for (int c = 0; c < table->column_count; c++)
            if (next.fields[c] >= 0 && !is_whole(&held->types[c], next.arrays[next.fields[c]],
                                                 next.offset + batch->length))
                return refuse_batch(table);
        for (int64_t row = 0; row < batch->length; row += next.count) {
            next.count = run_length(data, batch, row);
            next.types = is_null_row(data, batch, row) ? nulls : held->types;
            held->batches[held->count++] = next;
            next.first += next.count, next.offset += next.count;
        }
    }
    return arena_status(&table->arena);
}

static bool has_a_value(BatchList held, int column) {
    for (const ArrowBatch *b = held.batches; b && b < held.batches + held.count; b++) {
        const ArrowType *type = &b->types[column];
        for (int64_t row = 0; row < b->count; row++) {
            const Span cell = arrow_cell(type, b->arrays[b->fields[column]], b->offset + row);
            if (cell.length < 0 ||
                (cell.text && !(type->kind == ARROW_FLOAT && isnan(arrow_number(type, cell)))))
                return true;
        }
    }
    return false;
}

static Status take_own(Table *table, OwnFrame *own, int root, int64_t first, BatchList *held,
                       ColumnTraits *traits) {
    int *fields = ARENA_ARRAY(&table->arena, int, table->column_count);
    ArrowType *types = ARENA_ARRAY(&table->arena, ArrowType, table->column_count);
    own->table->path = arena_printf(&table->arena, "rank %d's frame", table->comm.rank);
    const char *model = arena_printf(&table->arena, "rank %d's", root);
    TRY(arena_status(&table->arena));
    SCOPED_ARENA(scratch);
    int *twins = ARENA_ARRAY(&scratch, int, table->column_count);
    TRY(arena_status(&scratch));
    TRY(pieces_match(table, table->column_count, own->table, model, twins));
    for (int c = 0; c < table->column_count; c++) {
        fields[c] = twins[c] < 0 ? -1 : own->columns.fields[twins[c]];
        if (twins[c] >= 0)
            types[c] = own->columns.types[twins[c]];
    }
    held->types = types;
    TRY(list_batches(table, own, (ArrowBatch){.first = first, .fields = fields}, held));
    for (int c = 0; c < table->column_count; c++) {
        if (twins[c] < 0)
            continue;
        Column *column = &own->table->columns[twins[c]];
        column->is_empty |= types[c].storage != STORED_NOWHERE && !has_a_value(*held, c);
        traits_add(&traits[c], column);
    }
    return STATUS_OK;
}

typedef struct {
    RowRange holds;
    BatchList held, scanned;
} ArrowTable;

static Status share_rows(Table *table) {
    ArrowTable *arrow = table->state;
    return arrow_exchange(table, arrow->held, arrow->holds, &arrow->scanned);
}

static Status read_chunk(void *state, Scan *scan) {
    const BatchList *list = &((ArrowTable *)state)->scanned;
    int64_t low = 0;
    for (int64_t high = list->count - 1; low < high;) {
        const int64_t middle = (low + high + 1) / 2;
        if (list->batches[middle].first <= scan->first)
            low = middle;
        else
            high = middle - 1;
    }
    for (; low < list->count && list->batches[low].first < scan->first + scan->count; low++)
        TRY(arrow_read_batch(&list->batches[low], scan));
    return STATUS_OK;
}

// The lowest rank with rows names the columns. A rank without rows may have any schema.
Status table_from_arrow(Comm comm, const char *name, const ArrowData *data,
                        const ReadOptions *options, Table *table) {
    static const TableReader reader = {
        .read_chunk = read_chunk, .settle = pending_settle, .share_rows = share_rows};
    SCOPED(table_close) Table frame = {0};
    OwnFrame own = {.data = data, .table = &frame};
    for (int64_t i = 0; i < data->batch_count; i++)
        own.rows += max_i64(data->batches[i].length, 0);
    const RowRange holds = {comm_sum_i64(comm, own.rows), comm_sum_below(comm, own.rows), own.rows};
    const int root = (int)comm_min(comm, own.rows > 0 ? comm.rank : comm.size) % comm.size;
    const bool takes_part = own.rows > 0 || comm.rank == root;
    TRY(comm_agree(comm, table_begin(comm, name, options, table)));
    TRY(comm_agree(comm, takes_part ? describe_own(table, &own) : STATUS_OK));
    TRY(pieces_copy_columns(table, &frame, root, 0));
    TRY(comm_agree(comm, table_settle_names(table)));

    SCOPED_ARENA(scratch);
    ColumnTraits *traits = ARENA_ARRAY(&scratch, ColumnTraits, table->column_count);
    table->state = ARENA_ARRAY(&table->arena, ArrowTable, 1);
    table->reader = &reader;
    table->rows = range_of_rank(comm, holds.total);
    TRY(comm_agree(comm, arenas_status(&scratch, &table->arena)));
    BatchList held = {0};
    TRY(comm_agree(comm, takes_part ? take_own(table, &own, root, holds.first, &held, traits)
                                    : STATUS_OK));
    *(ArrowTable *)table->state = (ArrowTable){.holds = holds, .held = held};
    TRY(share_rows(table));
    table->may_hold_extra_rows = true;
    traits_pool(table, traits);
    return pending_settle_used(table);
}
