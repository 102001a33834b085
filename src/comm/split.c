#include "comm/split.h"

#include "comm/matrix.h"
#include "comm/sort.h"

// Rows move in batches, since all ranks may turn to the same one at once.
enum { BATCH_BYTES = 1 << 18 };

static int64_t batch_rows(size_t row_bytes) {
    return max_i64(BATCH_BYTES / (int64_t)row_bytes, 1);
}

// Some of a rank's rows, or none once it has run out while others go on.
static RowRange batch_at(int64_t first, int64_t size, int64_t count) {
    first = min_i64(first, count);
    return (RowRange){count, first, min_i64(size, count - first)};
}

static Status fetch_listed(Comm comm, RowSource from, const int64_t *listed, RowTarget to) {
    const int64_t size =
                      min_i64(batch_rows(from.row_bytes), to.spool ? MATRIX_MAX_ROWS : INT32_MAX),
                  most = llrint(comm_max(comm, (double)to.rows.count));
    for (int64_t first = 0; first < most; first += size) {
        const RowRange batch = batch_at(first, size, to.rows.count);
        void *out = to.spool ? spool_edit(to.spool, batch.first, batch.count)
                             : (char *)to.data + batch.first * (int64_t)from.row_bytes;
        TRY(rows_fetch(comm, from, listed + batch.first, (int)batch.count, out));
    }
    return STATUS_OK;
}

// The listed rows rise, so a batch is in the order of their owners already.
static Status put_batch(const Part *part, RowRange batch, size_t row_bytes, const char *values,
                        char *of_table) {
    const size_t item_bytes = sizeof(int64_t) + row_bytes;
    SCOPED_ARENA(scratch);
    char *items = arena_alloc(&scratch, batch.count, item_bytes);
    int64_t *counts = ARENA_ARRAY(&scratch, int64_t, part->comm.size), received_count, row;
    TRY(comm_agree(part->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < batch.count; i++) {
        row = part->listed[batch.first + i];
        counts[range_owner(part->table.total, row, part->comm.size)]++;
        memcpy(items + i * item_bytes, &row, sizeof row);
        memcpy(items + i * item_bytes + sizeof row, values + (batch.first + i) * row_bytes,
               row_bytes);
    }
    void *received;
    TRY(rows_deal(part->comm, item_bytes, items, counts, &scratch, &received, &received_count));
    for (int64_t i = 0; i < received_count; i++) {
        const char *item = (const char *)received + i * item_bytes;
        memcpy(&row, item, sizeof row);
        memcpy(of_table + (row - part->table.first) * row_bytes, item + sizeof row, row_bytes);
    }
    return STATUS_OK;
}

Status part_put(const Part *part, size_t row_bytes, const void *of_part, void *of_table) {
    const int64_t size = batch_rows(sizeof(int64_t) + row_bytes),
                  most = llrint(comm_max(part->comm, (double)part->rows.count));
    for (int64_t first = 0; first < most; first += size)
        TRY(put_batch(part, batch_at(first, size, part->rows.count), row_bytes, of_part, of_table));
    return STATUS_OK;
}

Status split_rows(Comm comm, RowRange rows, const int *keys, int parts, Arena *arena,
                  RowSplit *split) {
    SCOPED_ARENA(scratch);
    int64_t *next_place = ARENA_ARRAY(&scratch, int64_t, parts),
            *next_slot = ARENA_ARRAY(&scratch, int64_t, parts),
            *places = ARENA_ARRAY(&scratch, int64_t, rows.count),
            *sorted = ARENA_ARRAY(&scratch, int64_t, rows.count), count = 0;
    *split = (RowSplit){comm, rows, ARENA_ARRAY(arena, int64_t, parts + 1), {.row_bytes = 8}};
    TRY(comm_agree(comm, arenas_status(&scratch, arena)));
    for (int64_t i = 0; i < rows.count; i++)
        if (keys[i] >= 0)
            next_place[keys[i]]++;
    for (int key = 0; key < parts; count += next_place[key++])
        next_slot[key] = count;
    place_groups(comm, parts, next_place, split->starts);
    for (int64_t i = 0; i < rows.count; i++) {
        if (keys[i] < 0)
            continue;
        const int64_t slot = next_slot[keys[i]]++;
        places[slot] = next_place[keys[i]]++;
        sorted[slot] = rows.first + i;
    }
    split->order.rows = range_of_rank(comm, split->starts[parts]);
    int64_t *order = ARENA_ARRAY(arena, int64_t, split->order.rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    split->order.data = order;
    const Part all = {comm, comm, split->order.rows, {.count = count}, places};
    return part_put(&all, sizeof *order, sorted, order);
}

Status split_part(const RowSplit *split, int key, Comm team, Arena *arena, Part *part) {
    const int64_t start = key < 0 ? 0 : split->starts[key];
    const RowRange rows = range_of_rank(team, key < 0 ? 0 : split->starts[key + 1] - start);
    int64_t *listed = ARENA_ARRAY(arena, int64_t, rows.count);
    TRY(comm_agree(split->comm, arena_status(arena)));
    *part = (Part){split->comm, team, split->table, rows, listed};
    SCOPED_ARENA(scratch);
    int64_t *places = ARENA_ARRAY(&scratch, int64_t, rows.count);
    TRY(comm_agree(split->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < rows.count; i++)
        places[i] = start + rows.first + i;
    return fetch_listed(split->comm, split->order, places, (RowTarget){rows, listed, NULL});
}

Status part_take(const Part *part, size_t row_bytes, const void *of_table, Arena *arena,
                 void *of_part_pointer) {
    void *of_part = of_table ? arena_alloc(arena, part->rows.count, row_bytes) : NULL;
    memcpy(of_part_pointer, &of_part, sizeof of_part);
    TRY(comm_agree(part->comm, arena_status(arena)));
    if (!of_table || row_bytes == 0)
        return STATUS_OK;
    return fetch_listed(part->comm, (RowSource){part->table, row_bytes, of_table, NULL},
                        part->listed, (RowTarget){part->rows, of_part, NULL});
}

Status part_take_matrix(const Part *part, const RowMatrix *table, PartRoom room, Arena *arena,
                        RowMatrix *matrix, double *share) {
    *matrix = (RowMatrix){.rows = part->rows, .width = table->width};
    if (room.matrix)
        matrix->values = room.matrix->values, matrix->value_spool = room.matrix->value_spool;
    else
        matrix_allocate(room.file, arena, matrix);
    double *weights;
    TRY(part_take(part, sizeof *weights, table->weights, arena, &weights));
    TRY(part_take(part, sizeof *table->clusters, table->clusters, arena, &matrix->clusters));
    if (table->width > 0)
        TRY(fetch_listed(part->comm, row_source_of(table), part->listed,
                         (RowTarget){part->rows, matrix->values, matrix->value_spool}));
    ExactSum total = {0};
    for (int64_t i = 0; i < part->rows.count; i++)
        exact_sum_add(&total, weights ? weights[i] : 1);
    comm_sum_exact(part->team, &total, 1);
    *share = exact_sum_value(&total) / (double)table->rows.total;
    if (weights && *share > 0)
        weights_normalise(part->team, part->rows, weights);
    matrix->weights = weights;
    matrix->counted_rows = llrint(*share * (double)table->counted_rows);
    return STATUS_OK;
}
