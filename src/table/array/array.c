#include "table/array/array.h"

#include "comm/rows.h"

// A rank's rows and the block after it, as the rows that it holds and copies of those around them.
typedef struct {
    BinaryTable binary;
    RowRange pieces[3];
    const char *values[3];
} ArrayTable;

static Status load_rows(BinaryTable *binary, Slab *slab) {
    const ArrayTable *array = (const ArrayTable *)binary;
    for (int p = 0; p < 3; p++) {
        const RowRange piece = array->pieces[p];
        const int64_t first = max_i64(piece.first, slab->first);
        const int64_t count = min_i64(piece.first + piece.count, slab->first + slab->count) - first;
        if (count > 0)
            memcpy(slab->data + (first - slab->first) * slab->row_bytes,
                   array->values[p] + (first - piece.first) * slab->row_bytes,
                   count * slab->row_bytes);
    }
    return STATUS_OK;
}

static Status describe(Table *table, int64_t total, ArrayData data) {
    data.sizes[0] = total;
    TRY(table_shape_as_array(table, data.dimensions, data.sizes));
    TRY(binary_begin_one_slab(table, sizeof(ArrayTable), load_rows, "array"));
    binary_lay_out_matrix(table, (Field){.element = data.element, .is_boolean = data.is_boolean},
                          false);
    return table_settle_names(table);
}

static bool ranks_agree(Comm comm, const ArrayData *data) {
    const int64_t own[] = {data->element.kind, data->element.bytes, data->is_boolean,
                           data->dimensions,   data->sizes[1],      data->sizes[2],
                           data->sizes[3]};
    int64_t largest[LENGTH_OF(own)];
    memcpy(largest, own, sizeof own);
    comm_reduce_all(comm, largest, LENGTH_OF(own), MPI_INT64_T, MPI_MAX);
    return !comm_any(comm, memcmp(own, largest, sizeof own) != 0 || data->sizes[0] < 0);
}

static Status share_rows(Table *table) {
    ArrayTable *array = table->state;
    const RowRange held = array->pieces[1], own = table_places_to_scan(table, table->comm.rank);
    const int64_t row_bytes = array->binary.slabs[0].row_bytes, end = own.first + own.count;
    const int64_t after = max_i64(held.first + held.count, own.first);
    array->pieces[0] =
        (RowRange){held.total, own.first, max_i64(min_i64(held.first, end) - own.first, 0)};
    array->pieces[2] = (RowRange){held.total, after, max_i64(end - after, 0)};
    for (int p = 0; p < 3; p += 2) {
        char *copy = arena_alloc(&table->arena, array->pieces[p].count, row_bytes);
        TRY(comm_agree(table->comm, arena_status(&table->arena)));
        TRY(rows_redistribute(table->comm, row_bytes, held, array->values[1], array->pieces[p],
                              copy));
        array->values[p] = copy;
    }
    return STATUS_OK;
}

static bool is_nan_at(const ArrayData *data, int64_t cell) {
    typedef float __attribute__((aligned(1))) Float;
    typedef double __attribute__((aligned(1))) Double;
    return data->element.bytes == sizeof(float) ? isnan(((const Float *)data->values)[cell])
                                                : isnan(((const Double *)data->values)[cell]);
}

static bool has_row_of_nans(const ArrayData *data) {
    const int64_t width = data->sizes[1];
    if (data->element.kind != ELEMENT_FLOAT || data->dimensions != 2)
        return false;
    for (int64_t row = 0; row < data->sizes[0]; row++) {
        int64_t c = 0;
        while (c < width && is_nan_at(data, row * width + c))
            c++;
        if (c == width)
            return true;
    }
    return false;
}

Status table_from_array(Comm comm, const char *name, const ArrayData *data,
                        const ReadOptions *options, Table *table) {
    const int64_t count = data->sizes[0];
    const RowRange held = {comm_sum_i64(comm, count), comm_sum_below(comm, count), count};
    TRY(comm_agree(comm, table_begin(comm, name, options, table)));
    if (!ranks_agree(comm, data))
        return REFUSE(
            "%s: every rank must give the same type and number of columns, and 0 or more rows",
            name);
    TRY(comm_agree(comm, describe(table, held.total, *data)));
    static const TableReader reader = {
        .read_chunk = binary_read_chunk, .settle = pending_settle, .share_rows = share_rows};
    ArrayTable *array = table->state;
    array->pieces[1] = held;
    array->values[1] = data->values;
    table->reader = &reader;
    table->may_hold_extra_rows = comm_any(comm, has_row_of_nans(data));
    TRY(share_rows(table));
    return binary_finish(table);
}
