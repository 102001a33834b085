// A table over the caller's array.
#include "comm/rows.h"
#include "table/array/binary.h"

// A rank's rows and the block after it, as the rows that it holds and copies of those around them.
typedef struct {
    BinaryTable binary;
    RowRange pieces[3];
    const double *values[3];
} ArrayTable;

static Status load_rows(BinaryTable *binary, Slab *slab) {
    const ArrayTable *array = (const ArrayTable *)binary;
    for (int p = 0; p < 3; p++) {
        const RowRange piece = array->pieces[p];
        const int64_t first = max_i64(piece.first, slab->first);
        const int64_t count = min_i64(piece.first + piece.count, slab->first + slab->count) - first;
        if (count > 0)
            memcpy(slab->data + (first - slab->first) * slab->row_bytes,
                   (const char *)array->values[p] + (first - piece.first) * slab->row_bytes,
                   count * slab->row_bytes);
    }
    return STATUS_OK;
}

static Status describe(Table *table, int64_t total, int width) {
    static const TableReader reader = {.read_chunk = binary_read_chunk};
    TRY(table_shape_as_array(table, 2, (int64_t[]){total, width}));
    TRY(binary_begin(table, &reader, sizeof(ArrayTable), load_rows, 1));
    binary_lay_out_matrix(table, (Element){.kind = ELEMENT_FLOAT, .bytes = sizeof(double)}, false);
    json_object_set_new(table->layout, "format", json_string("array"));
    return table_settle_names(table);
}

Status table_from_array(Comm comm, const char *name, const double *values, int64_t count, int width,
                        Table *table) {
    const RowRange held = {comm_sum_i64(comm, count), comm_sum_below(comm, count), count};
    TRY(comm_agree(comm, table_begin(comm, name, NULL, table)));
    if (comm_min(comm, width) != comm_max(comm, width) || comm_any(comm, count < 0))
        return REFUSE("%s: every rank must give the same number of columns, and 0 or more rows",
                      name);
    TRY(comm_agree(comm, describe(table, held.total, width)));
    const int64_t first = table->rows.first;
    const int64_t end = min_i64(round_up(first + table->rows.count, SCAN_BLOCK_ROWS), held.total);
    const int64_t after = max_i64(held.first + count, first);
    ArrayTable *array = table->state;
    array->pieces[0] = (RowRange){held.total, first, max_i64(min_i64(held.first, end) - first, 0)};
    array->pieces[1] = held;
    array->pieces[2] = (RowRange){held.total, after, max_i64(end - after, 0)};
    array->values[1] = values;
    for (int p = 0; p < 3; p += 2) {
        double *copy = ARENA_ARRAY(&table->arena, double, (array->pieces[p].count * width));
        TRY(comm_agree(comm, arena_status(&table->arena)));
        TRY(rows_redistribute(comm, width * sizeof *copy, held, values, array->pieces[p], copy));
        array->values[p] = copy;
    }
    return binary_finish(table);
}
