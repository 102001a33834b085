// Rows travel as plain arrays, without dictionaries, runs or views, and keep the sender's types.
#include "table/arrow/exchange.h"

// A parcel is one of these for each column, and then the buffers.
typedef struct {
    ArrowType type;
    int64_t buffers[3]; // offsets in the parcel: the validity bits, the values, the text
} PackedColumn;

static bool has_fixed_size(const ArrowType *type) {
    return type->storage != STORED_OFFSETS && type->storage != STORED_VIEWS;
}

// Returns the bytes of text, and only measures when `parcel` is NULL.
static int64_t pack_cells(BatchList held, int column, RowRange rows, const PackedColumn *packed,
                          char *parcel) {
    const bool is_fixed = packed->type.storage != STORED_OFFSETS;
    int64_t used = 0;
    for (const ArrowBatch *b = held.batches; b && b < held.batches + held.count; b++) {
        const int64_t end = min_i64(b->first + b->count, rows.first + rows.count);
        for (int64_t row = max_i64(b->first, rows.first); row < end; row++) {
            const Span cell = arrow_cell(&b->types[column], b->arrays[b->fields[column]],
                                         b->offset + row - b->first);
            const int64_t i = row - rows.first;
            if (parcel && cell.text) {
                ((uint8_t *)parcel)[packed->buffers[0] + i / 8] |= (uint8_t)(1 << i % 8);
                memcpy(parcel + (is_fixed ? packed->buffers[1] + i * cell.length
                                          : packed->buffers[2] + used),
                       cell.text, cell.length);
            }
            used += is_fixed || !cell.text ? 0 : cell.length;
            if (parcel && !is_fixed)
                memcpy(parcel + packed->buffers[1] + (i + 1) * sizeof used, &used, sizeof used);
        }
    }
    return used;
}

// Returns the size, and only measures when `parcel` is NULL.
static int64_t pack(const Table *table, BatchList held, RowRange rows, char *parcel) {
    int64_t size = rows.count > 0 ? table->column_count * (int64_t)sizeof(PackedColumn) : 0;
    for (int c = 0; c < table->column_count && rows.count > 0; c++) {
        const ArrowType *own = &held.types[c];
        PackedColumn packed = {.type = {.kind = ARROW_NULL}};
        if (held.batches[0].fields[c] >= 0 && own->storage != STORED_NOWHERE) {
            const bool is_fixed = has_fixed_size(own);
            packed.type = *own;
            packed.type.storage = is_fixed ? STORED_FIXED : STORED_OFFSETS;
            packed.type.bytes = is_fixed ? own->bytes : (int)sizeof(int64_t);
            packed.type.run_end_bytes = packed.type.code_bytes = 0;
            packed.buffers[0] = size;
            packed.buffers[1] = size += divide_up(rows.count, 8);
            packed.buffers[2] = size += (rows.count + 1) * packed.type.bytes;
            if (parcel || !is_fixed)
                size += pack_cells(held, c, rows, &packed, parcel);
        }
        if (parcel)
            ((PackedColumn *)parcel)[c] = packed;
    }
    return size;
}

static Status unpack(Table *table, const char *parcel, RowRange rows, ArrowBatch *batch) {
    const int width = table->column_count;
    struct ArrowArray *arrays = ARENA_ARRAY(&table->arena, struct ArrowArray, width);
    struct ArrowArray **pointers = ARENA_ARRAY(&table->arena, struct ArrowArray *, width);
    const void **buffers = ARENA_ARRAY(&table->arena, const void *, 3 * width);
    ArrowType *types = ARENA_ARRAY(&table->arena, ArrowType, width);
    int *fields = ARENA_ARRAY(&table->arena, int, width);
    TRY(arena_status(&table->arena));
    for (int c = 0; c < width; c++) {
        const PackedColumn *packed = (const PackedColumn *)parcel + c;
        for (int i = 0; i < 3; i++)
            buffers[3 * c + i] = parcel + packed->buffers[i];
        arrays[c] = (struct ArrowArray){
            .length = rows.count, .null_count = -1, .n_buffers = 3, .buffers = buffers + 3 * c};
        pointers[c] = &arrays[c], types[c] = packed->type, fields[c] = c;
    }
    *batch = (ArrowBatch){.first = rows.first,
                          .count = rows.count,
                          .arrays = pointers,
                          .fields = fields,
                          .types = types};
    return STATUS_OK;
}

// A copy could not tell a damaged cell from a missing one.
static Status check_cells(const Table *table, BatchList held, RowRange rows) {
    for (const ArrowBatch *b = held.batches; b && b < held.batches + held.count; b++) {
        const int64_t end = min_i64(b->first + b->count, rows.first + rows.count);
        for (int c = 0; c < table->column_count; c++) {
            const ArrowType *type = &b->types[c];
            if (b->fields[c] < 0 ||
                (has_fixed_size(type) && !type->code_bytes && !type->run_end_bytes))
                continue;
            for (int64_t row = max_i64(b->first, rows.first); row < end; row++)
                TRY(arrow_check_cell(
                    table, row, c,
                    arrow_cell(type, b->arrays[b->fields[c]], b->offset + row - b->first)));
        }
    }
    return STATUS_OK;
}

// The rows of `holds` that a rank may scan.
static RowRange wanted_by(const Table *table, int rank, RowRange holds) {
    const RowRange own = table_places_to_scan(table, rank);
    const int64_t first = max_i64(own.first, holds.first);
    const int64_t end = min_i64(own.first + own.count, holds.first + holds.count);
    return (RowRange){holds.total, first, max_i64(end - first, 0)};
}

// Every rank sends to the one `shift` places on. The batch stays empty if nothing comes.
static Status trade(Table *table, BatchList held, const RowRange *holdings, int shift,
                    ArrowBatch *batch) {
    const Comm comm = table->comm;
    const int to = (comm.rank + shift) % comm.size;
    const int from = (comm.rank - shift + comm.size) % comm.size;
    const RowRange sent = wanted_by(table, to, holdings[comm.rank]);
    const RowRange received = wanted_by(table, comm.rank, holdings[from]);
    if (!comm_any(comm, sent.count > 0))
        return STATUS_OK;
    TRY(comm_agree(comm, check_cells(table, held, sent)));
    SCOPED_ARENA(scratch);
    int64_t out_size = pack(table, held, sent, NULL), in_size = 0;
    comm_send_and_receive(comm, &out_size, sizeof out_size, to, &in_size, sizeof in_size, from);
    char *out = ARENA_ARRAY(&scratch, char, out_size);
    char *in = ARENA_ARRAY(&table->arena, char, in_size);
    TRY(comm_agree(comm, arenas_status(&scratch, &table->arena)));
    pack(table, held, sent, out);
    comm_send_and_receive(comm, out, out_size, to, in, in_size, from);
    return comm_agree(comm, in_size > 0 ? unpack(table, in, received, batch) : STATUS_OK);
}

Status arrow_exchange(Table *table, BatchList held, RowRange holds, BatchList *wanted) {
    const Comm comm = table->comm;
    SCOPED_ARENA(scratch);
    RowRange *holdings = ARENA_ARRAY(&scratch, RowRange, comm.size);
    ArrowBatch *arrived = ARENA_ARRAY(&scratch, ArrowBatch, comm.size);
    *wanted =
        (BatchList){.batches = ARENA_ARRAY(&table->arena, ArrowBatch, held.count + comm.size)};
    TRY(comm_agree(comm, arenas_status(&scratch, &table->arena)));
    holdings[comm.rank] = holds;
    comm_reduce_all(comm, holdings, 3 * (int64_t)comm.size, MPI_INT64_T, MPI_SUM);
    for (int shift = 1; shift < comm.size; shift++)
        TRY(trade(table, held, holdings, shift,
                  &arrived[(comm.rank - shift + comm.size) % comm.size]));
    for (int rank = 0; rank < comm.size; rank++) {
        for (int64_t i = 0; rank == comm.rank && i < held.count; i++)
            wanted->batches[wanted->count++] = held.batches[i];
        if (arrived[rank].count > 0)
            wanted->batches[wanted->count++] = arrived[rank];
    }
    return STATUS_OK;
}
