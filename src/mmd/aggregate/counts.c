// A row adds its labels to its cell's counters, a byte a lane, so one vector serves up to 64
// permutations. A cell's counters are moved to the totals before they can overflow.
#include "mmd/aggregate/counts.h"

#include "base/isa.h"

enum { TILE_ROWS = BIN_TILE_ROWS, LANES_AT_ONCE = 64 };

static int64_t own_rows(const BinnedTables *tables) {
    return tables->train.count + tables->test.count;
}

CellCounter cell_counter_alloc(SpoolFile *file, Arena *arena, const BinnedTables *tables,
                               const Relabelling *largest) {
    const int64_t lanes = lane_count(largest);
    return (CellCounter){
        .tables = tables,
        .bits = relabel_spool(file, arena, largest, own_rows(tables)),
        .labels = ARENA_ARRAY(arena, uint8_t, (TILE_ROWS * lanes)),
        .recent = ARENA_ARRAY(arena, uint8_t, (MAX_BATCH_CELLS * lanes)),
        .counts = ARENA_ARRAY(arena, double, (MAX_BATCH_CELLS * lanes)),
        .of_train = largest->deal ? ARENA_ARRAY(arena, double, (MAX_BATCH_CELLS * lanes)) : NULL};
}

void cell_counter_start_round(CellCounter *counter, Relabelling round) {
    const RowRange train = counter->tables->train, test = counter->tables->test;
    counter->round = round;
    relabel_into(&round, train.first, train.count, counter->bits, 0);
    relabel_into(&round, train.total + test.first, test.count, counter->bits, train.count);
}

static void spread_labels(const CellCounter *counter, int64_t first, int rows) {
    const int bytes = relabel_bytes(&counter->round), lanes = lane_count(&counter->round);
    uint8_t of_byte[1 << LABELS_IN_BYTE][LABELS_IN_BYTE];
    for (int byte = 0; byte < LENGTH_OF(of_byte); byte++)
        for (int p = 0; p < LABELS_IN_BYTE; p++)
            of_byte[byte][p] = byte >> p & 1;
    uint8_t *labels = counter->labels;
    const uint8_t *bits = relabel_read(&counter->round, counter->bits, first, rows);
    for (int64_t row = first; row < first + rows;
         row++, labels += lanes, bits += relabel_stride(&counter->round)) {
        for (int b = 0; b < bytes; b++)
            memcpy(labels + b * LABELS_IN_BYTE, of_byte[bits[b]], LABELS_IN_BYTE);
        labels[bytes * LABELS_IN_BYTE] = row < counter->tables->train.count;
        labels[bytes * LABELS_IN_BYTE + 1] = 1;
    }
}

static void find_cells(const BinnedTables *tables, const TestedColumns *term, int64_t first,
                       int rows, uint8_t *cells) {
    const int64_t in_tile = first % TILE_ROWS,
                  tile_rows = min_i64(TILE_ROWS, own_rows(tables) - (first - in_tile));
    const uint8_t *tile = spool_read(tables->tiles, first / TILE_ROWS, 1);
    memset(cells, 0, rows);
    for (int k = 0; k < term->order; k++) {
        const ColumnBins *column = &tables->columns[term->columns[k]];
        const uint8_t *bins = tile + term->columns[k] * tile_rows + in_tile;
        for (int i = 0; i < rows; i++)
            cells[i] = (uint8_t)(term->order == 1   ? bins[i]
                                 : term->order == 2 ? cells[i] * GROUPS + column->groups[bins[i]]
                                                    : cells[i] ^ column->is_high[bins[i]]);
    }
}

static inline __attribute__((always_inline)) void move_to_totals(uint8_t *recent, double *counts,
                                                                 int64_t length) {
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        counts[i] += recent[i];
    memset(recent, 0, length);
}

ISA_BODY void add_rows(const CellCounter *counter, int first_cell, const uint8_t *cells, int rows) {

    const int lanes = lane_count(&counter->round), all_rows = observed_lane(&counter->round) + 1;
    const uint8_t *labels = counter->labels;
    uint8_t *const of_term = counter->recent + first_cell * lanes;
    for (int i = 0; i < rows; i++, labels += lanes) {
        uint8_t *recent = of_term + cells[i] * lanes;
        const bool is_full = recent[all_rows] == UINT8_MAX - 1;
        for (int start = 0; start < lanes; start += LANES_AT_ONCE) {
#pragma omp simd
            for (int lane = 0; lane < LANES_AT_ONCE; lane++)
                recent[start + lane] += labels[start + lane];
        }
        if (is_full)
            move_to_totals(recent, counter->counts + (recent - counter->recent), lanes);
    }
}

ISA_VARIANTS(add_rows, (const CellCounter *counter, int first_cell, const uint8_t *cells, int rows),
             (counter, first_cell, cells, rows))

// Adds this rank's rows [first, end) to the counts, which have this length.
static void count_rows(const CellCounter *counter, const TestedColumns *terms, int term_count,
                       int64_t first, int64_t end, int64_t length) {
    void (*add)(const CellCounter *, int, const uint8_t *, int) =
        ISA_VARIANT(isa_chosen(), add_rows);
    for (int rows; first < end; first += rows) {
        rows = (int)min_i64(TILE_ROWS - first % TILE_ROWS, end - first);
        uint8_t cells[TILE_ROWS];
        spread_labels(counter, first, rows);
        for (int t = 0, first_cell = 0; t < term_count; first_cell += terms[t++].cell_count) {
            find_cells(counter->tables, &terms[t], first, rows, cells);
            add(counter, first_cell, cells, rows);
        }
    }
    move_to_totals(counter->recent, counter->counts, length);
}

static void follow_deal(const CellCounter *counter, int64_t length) {
    const Relabelling *round = &counter->round;
    double(*of_train)[MAX_ROUND] = round->deal->contrasts[0];
    double(*of_test)[MAX_ROUND] = round->deal->contrasts[1];
    const double share = (double)round->n_train / (double)(round->n_train + round->n_test),
                 rows_in_gap = share * (double)round->n_test;
    const int observed = observed_lane(round);
    for (int64_t start = 0; start < length; start += lane_count(round)) {
        double *counts = counter->counts + start;
        const double *set_in_train = counter->of_train + start, rows = counts[observed + 1],
                     train = counts[observed];
        for (int p = 0; p < observed; p++) {
            const double set_in_test = counts[p] - set_in_train[p];
            const double gap =
                of_train[1][p] * set_in_train[p] + of_train[0][p] * (train - set_in_train[p]) +
                of_test[1][p] * set_in_test + of_test[0][p] * (rows - train - set_in_test);
            counts[p] = share * rows + rows_in_gap * gap;
        }
    }
}

void count_cells(Comm comm, const CellCounter *counter, const TestedColumns *terms,
                 int term_count) {
    const ClusterDeal *deal = counter->round.deal;
    int64_t length = 0;
    for (int t = 0; t < term_count; t++)
        length += terms[t].cell_count * lane_count(&counter->round);
    memset(counter->counts, 0, length * sizeof(double));
    // An exchange treats the rows of both tables alike, so `of_train` may stay 0.
    const int64_t apart = deal && deal->flips ? counter->tables->train.count : 0;
    if (deal && deal->flips) {
        count_rows(counter, terms, term_count, 0, apart, length);
        memcpy(counter->of_train, counter->counts, length * sizeof(double));
        comm_reduce_all(comm, counter->of_train, length, MPI_DOUBLE, MPI_SUM);
    }
    count_rows(counter, terms, term_count, apart, own_rows(counter->tables), length);
    comm_reduce_all(comm, counter->counts, length, MPI_DOUBLE, MPI_SUM);
    if (deal)
        follow_deal(counter, length);
}
