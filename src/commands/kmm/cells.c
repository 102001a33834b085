#include "commands/kmm/cells.h"

#include "stats/clusters/census.h"

static const double PIECES_OF_A_CELL = 128, FEWEST_PIECES = 1 << 14, MOST_PIECES = 1 << 19;

// The share of a table's rows that the other must have too.
static const double SHARED_CELLS = 0.5;

// 0 if that would not double the rows.
static double pieces_wanted(int64_t rows, int64_t counted_rows) {
    const double pieces = fmin((double)counted_rows,
                               clip(PIECES_OF_A_CELL * (double)rows, FEWEST_PIECES, MOST_PIECES));
    return pieces >= 2 * (double)rows ? pieces : 0;
}

int64_t cells_most_pieces(int64_t rows, int64_t counted_rows) {
    const int64_t pieces = llrint(pieces_wanted(rows, counted_rows));
    return pieces > 0 ? pieces + rows : 0;
}

static Status hash_rows(Comm comm, const RowMatrix *cells, Arena *arena, RowMatrix *hashed) {
    uint32_t *hashes = ARENA_ARRAY(arena, uint32_t, cells->rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int64_t i = 0; i < cells->rows.count; i++)
        hashes[i] = cells_hash(matrix_rows(cells, i, 1), cells->width);
    *hashed = (RowMatrix){.rows = cells->rows, .clusters = hashes};
    return STATUS_OK;
}

static Status find_true_cells(Comm comm, const EncodedPair *pair, bool are_cells[2]) {
    SCOPED_ARENA(scratch);
    RowMatrix hashed[2];
    for (int side = 0; side < 2; side++)
        TRY(hash_rows(comm, &pair->frames[side]->cells, &scratch, &hashed[side]));
    for (int side = 0; side < 2; side++) {
        Repeats repeats = {0};
        if (are_cells[side])
            TRY(census_repeats(comm, &hashed[side], &hashed[!side], pair->seed, &repeats));
        are_cells[side] = repeats.across >= SHARED_CELLS;
    }
    return STATUS_OK;
}

static int64_t pieces_of(const RowMatrix *cells, int64_t row) {
    const double share =
        pieces_wanted(cells->rows.total, cells->counted_rows) / (double)cells->counted_rows;
    return max_i64(llrint(share * row_units(cells, row)), 1);
}

static Status spread_table(const Job *job, const RowMatrix *cells, Arena *arena, Part *part,
                           RowMatrix *pieces) {
    const Comm comm = job->comm;
    RowRange made = {0};
    for (int64_t i = 0; i < cells->rows.count; i++)
        made.count += pieces_of(cells, i);
    made.total = comm_sum_i64(comm, made.count), made.first = comm_sum_below(comm, made.count);
    const RowRange own = range_of_rank(comm, made.total);
    SCOPED_ARENA(scratch);
    int64_t *origins = ARENA_ARRAY(&scratch, int64_t, made.count),
            *listed = ARENA_ARRAY(arena, int64_t, own.count);
    double *of_piece = ARENA_ARRAY(&scratch, double, cells->rows.count), share;
    TRY(comm_agree(comm, arenas_status(&scratch, arena)));
    for (int64_t i = 0, next = 0; i < cells->rows.count; i++) {
        const int64_t count = pieces_of(cells, i);
        of_piece[i] = row_weight(cells, i) / (double)count;
        for (int64_t k = 0; k < count; k++)
            origins[next++] = cells->rows.first + i;
    }
    TRY(rows_redistribute(comm, sizeof *origins, made, origins, own, listed));
    *part = (Part){comm, comm, cells->rows, own, listed};
    RowMatrix divided = *cells;
    divided.weights = of_piece;
    TRY(part_take_matrix(part, &divided, (PartRoom){.file = job->spool_file}, arena, pieces,
                         &share));
    pieces->cluster_size = cells->cluster_size;
    pieces->design_effect = cells->design_effect;
    return STATUS_OK;
}

Status cells_spread(const Job *job, const EncodedPair *pair, Arena *arena, SpreadCells *spread) {
    *spread = (SpreadCells){.frames = {*pair->frames[0], *pair->frames[1]}};
    bool are_cells[2];
    for (int side = 0; side < 2; side++) {
        const RowMatrix *cells = &pair->frames[side]->cells;
        are_cells[side] = pieces_wanted(cells->rows.total, cells->counted_rows) > 0;
    }
    if (are_cells[0] || are_cells[1])
        TRY(find_true_cells(job->comm, pair, are_cells));
    Part of_test;
    for (int side = 0; side < 2; side++)
        if (are_cells[side])
            TRY(spread_table(job, &pair->frames[side]->cells, arena,
                             side == 0 ? &spread->of_train : &of_test,
                             &spread->frames[side].cells));
    spread->is_spread = are_cells[0] || are_cells[1];
    return STATUS_OK;
}

static double factor_of(const RowMatrix *rows, const double *weights, int64_t row) {
    return row_weight(rows, row) > 0 ? weights[row] / row_weight(rows, row) : 0;
}

Status cells_spread_weights(const SpreadCells *spread, const RowMatrix *train,
                            const double *weights, Arena *arena, const double **of_pieces) {
    *of_pieces = weights;
    if (!spread->of_train.listed)
        return STATUS_OK;
    const RowMatrix *pieces = &spread->frames[0].cells;
    SCOPED_ARENA(scratch);
    double *factors = ARENA_ARRAY(&scratch, double, train->rows.count), *taken;
    TRY(comm_agree(spread->of_train.comm, arena_status(&scratch)));
    for (int64_t i = 0; i < train->rows.count; i++)
        factors[i] = factor_of(train, weights, i);
    TRY(part_take(&spread->of_train, sizeof *factors, factors, arena, &taken));
    for (int64_t i = 0; i < pieces->rows.count; i++)
        taken[i] *= row_weight(pieces, i);
    *of_pieces = taken;
    return STATUS_OK;
}

// A cell's pieces are alike, so any of them gives its factor.
Status cells_join_weights(const SpreadCells *spread, const RowMatrix *train, double *of_pieces,
                          double *weights) {
    const RowMatrix *pieces = &spread->frames[0].cells;
    if (!spread->of_train.listed) {
        memcpy(weights, of_pieces, train->rows.count * sizeof *weights);
        return STATUS_OK;
    }
    for (int64_t i = 0; i < pieces->rows.count; i++)
        of_pieces[i] = factor_of(pieces, of_pieces, i);
    TRY(part_put(&spread->of_train, sizeof *weights, of_pieces, weights));
    for (int64_t i = 0; i < train->rows.count; i++)
        weights[i] *= row_weight(train, i);
    return STATUS_OK;
}
