#include "mmd/blocks.h"

#include "comm/runs.h"

#include <string.h>

enum { BLOCK_TAG = 3 };

struct BlockExchange {
    Comm comm;
    int width;
    Block *blocks;
    float *values, *weights;
    MPI_Request *requests;
    int request_count;
    int64_t received_floats;
};

// How one side is shared out: among the ranks, and among the first `parts` blocks.
typedef struct {
    RowRange own;
    int64_t parts;
} Cut;

// Of ranks or blocks: [first, end).
typedef struct {
    int64_t first, end;
} Span;

static int64_t block_count(int64_t x_rows, int64_t y_rows) {
    return max_i64(max_i64(x_rows, y_rows) / BLOCK_ROWS, 1);
}

BlockExchange *block_exchange_create(Comm comm, Arena *arena, int width, int64_t max_x,
                                     int64_t max_y) {
    // A rank's rows of a side fill its share of the blocks, or a little more where those are the
    // smaller ones, and reach into one at each end.
    const int64_t all = block_count(max_x, max_y), share = divide_up(all, comm.size);
    const int64_t blocks = min_i64(all, 2 * (share + share / MIN_BLOCK_ROWS + 3));
    const int64_t rows = min_i64(max_x + max_y, blocks * 2 * MAX_BLOCK_ROWS);
    // To and from each peer go the values and the weights of two sides.
    const int64_t requests = blocks * min_i64(comm.size - 1, 2 * (int64_t)MAX_BLOCK_ROWS) * 8;
    const BlockExchange made = {.comm = comm,
                                .width = width,
                                .blocks = ARENA_ARRAY(arena, Block, blocks),
                                .values = ARENA_ARRAY(arena, float, (rows * width)),
                                .weights = ARENA_ARRAY(arena, float, rows),
                                .requests = ARENA_ARRAY(arena, MPI_Request, requests)};
    BlockExchange *exchange = ARENA_ARRAY(arena, BlockExchange, 1);
    if (exchange)
        *exchange = made;
    return exchange;
}

static RowRange rows_of_block(Cut cut, int64_t number) {
    return number < cut.parts ? range_of_part(cut.own.total, number, cut.parts)
                              : (RowRange){.total = cut.own.total};
}

static RowRange common_rows(RowRange a, RowRange b) {
    const int64_t first = max_i64(a.first, b.first);
    const int64_t count = min_i64(a.first + a.count, b.first + b.count) - first;
    return (RowRange){a.total, first, max_i64(count, 0)};
}

// Those of `parts` equal parts that hold any of the rows.
static Span holders_of(RowRange rows, int64_t parts) {
    if (rows.count == 0)
        return (Span){0, 0};
    return (Span){range_owner(rows.total, rows.first, parts),
                  range_owner(rows.total, rows.first + rows.count - 1, parts) + 1};
}

// The first member of either span from `from` on, or -1.
static int64_t next_in(const Span spans[2], int64_t from) {
    int64_t next = -1;
    for (int s = 0; s < 2; s++) {
        const int64_t member = max_i64(from, spans[s].first);
        if (member < spans[s].end && (next < 0 || member < next))
            next = member;
    }
    return next;
}

// Fills one array of a block's side, which has `width` floats a row, from the ranks that hold its
// rows, and sends this rank's to all who hold rows of either side.
static void share_array(BlockExchange *exchange, RowRange rows, const Span holders[2], int width,
                        const float *own, float *whole) {
    const Comm comm = exchange->comm;
    const RowRange held = range_of_rank(comm, rows.total), mine = common_rows(rows, held);
    const float *sent = mine.count > 0 ? own + (mine.first - held.first) * width : NULL;
    MPI_Datatype type = row_type(width * sizeof(float));
    for (int64_t peer = next_in(holders, 0); peer >= 0; peer = next_in(holders, peer + 1)) {
        if (peer == comm.rank)
            continue;
        const RowRange theirs = common_rows(rows, range_of_part(rows.total, peer, comm.size));
        if (theirs.count > 0)
            MPI_Irecv(whole + (theirs.first - rows.first) * width, (int)theirs.count, type,
                      (int)peer, BLOCK_TAG, comm.mpi,
                      &exchange->requests[exchange->request_count++]);
        if (sent)
            MPI_Isend(sent, (int)mine.count, type, (int)peer, BLOCK_TAG, comm.mpi,
                      &exchange->requests[exchange->request_count++]);
        exchange->received_floats += theirs.count * width;
    }
    MPI_Type_free(&type);
    if (sent)
        memcpy(whole + (mine.first - rows.first) * width, sent, mine.count * width * sizeof(float));
}

// Returns the block's rows.
static int64_t share_block(BlockExchange *exchange, const MmdSide sides[2], const Cut cuts[2],
                           Block *block) {
    const RowRange rows[2] = {rows_of_block(cuts[0], block->number),
                              rows_of_block(cuts[1], block->number)};
    const Span holders[2] = {holders_of(rows[0], exchange->comm.size),
                             holders_of(rows[1], exchange->comm.size)};
    int64_t first = 0;
    for (int s = 0; s < 2; first += rows[s++].count) {
        const RowRange mine = common_rows(rows[s], cuts[s].own);
        block->sides[s] = (BlockSide){.first = first, .count = rows[s].count};
        if (mine.count > 0) {
            block->sides[s].own_first = first + mine.first - rows[s].first;
            block->sides[s].own_count = mine.count;
            block->sides[s].own_at = mine.first - cuts[s].own.first;
        }
        share_array(exchange, rows[s], holders, exchange->width, sides[s].values,
                    block->values + first * exchange->width);
        if (sides[s].weights)
            share_array(exchange, rows[s], holders, 1, sides[s].weights, block->weights + first);
        for (int64_t i = 0; !sides[s].weights && i < rows[s].count; i++)
            block->weights[first + i] = 1;
    }
    return first;
}

// Two ranks go through the blocks that they share in the same order, so their messages match.
int64_t blocks_gather(BlockExchange *exchange, const MmdSide sides[2], Block **blocks) {
    const int64_t all = block_count(sides[0].total, sides[1].total);
    Cut cuts[2];
    Span held[2];
    for (int s = 0; s < 2; s++) {
        cuts[s] = (Cut){range_of_rank(exchange->comm, sides[s].total),
                        min_i64(all, max_i64(sides[s].total / MIN_BLOCK_ROWS, 1))};
        held[s] = holders_of(cuts[s].own, cuts[s].parts);
    }
    exchange->received_floats = exchange->request_count = 0;
    int64_t count = 0, rows = 0;
    for (int64_t number = next_in(held, 0); number >= 0; number = next_in(held, number + 1)) {
        Block *block = &exchange->blocks[count++];
        *block = (Block){.number = number,
                         .values = exchange->values + rows * exchange->width,
                         .weights = exchange->weights + rows};
        rows += share_block(exchange, sides, cuts, block);
    }
    if (exchange->request_count > 0) {
        MPI_Waitall(exchange->request_count, exchange->requests, MPI_STATUSES_IGNORE);
        comm_count_message(exchange->comm, exchange->received_floats * (int64_t)sizeof(float));
    }
    *blocks = exchange->blocks;
    return count;
}
