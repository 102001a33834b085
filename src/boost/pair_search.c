#include "boost/pair_search.h"

#include "comm/sums.h"

#include <stdlib.h>
#include <string.h>

// Rows are held until there are enough to make it worth fetching each table into the cache. The
// tables are summed in batches, which bounds their memory.
enum { HELD_ROWS = 8192, BATCH_CELLS = 1 << 19 };

static const Resolution COARSE = {.of_number = 24, .of_category = 64},
                        SINGLE = {.of_number = 64, .of_category = BYTE_BINS};

// A search reads about so many cells, and at least this share of the rows.
static const double SEARCHED_CELLS = 1e8, MIN_ROW_SHARE = 0.125;

typedef struct {
    const Descent *descent;
    Slots slots;
    int axis_count, held;
    const int *axes;   // the columns that are searched
    Grid *singles;     // [axis_count] each one's cells
    uint8_t *cells;    // [axis_count][HELD_ROWS]
    PackedSum *pairs;  // [HELD_ROWS]
    PackedSum *packed; // [BATCH_CELLS]
    GradientSum *sums; // [BATCH_CELLS]
    int64_t *bounds;   // [ranks + 1] of the sums that each gets
} Search;

double search_bytes(int columns) {
    const double paired = fmin(columns, MAX_PAIRED_COLUMNS) * COARSE.of_number;
    return 24 * fmin(square(paired) / 2, BATCH_CELLS) +
           (double)columns * (HELD_ROWS + sizeof(Grid));
}

// While it is searched, a candidate's columns are places among the axes.
static Grid grid_of(const Search *search, Candidate candidate) {
    Grid grid = search->singles[candidate.columns[0]];
    if (candidate.columns[1] != candidate.columns[0]) {
        const Grid *second = &search->singles[candidate.columns[1]];
        grid.columns[1] = second->columns[0];
        grid.sizes[1] = second->sizes[0];
        memcpy(grid.cell_of_bin[1], second->cell_of_bin[0], BYTE_BINS);
    }
    return grid;
}

static int cells_of(const Search *search, Candidate candidate) {
    const int first = search->singles[candidate.columns[0]].sizes[0];
    return candidate.columns[1] == candidate.columns[0]
               ? first
               : first * search->singles[candidate.columns[1]].sizes[0];
}

static void add_held_rows(Search *search, const Candidate *batch, int count) {
    const PackedSum *pairs = search->pairs;
    const int held = search->held;
    PackedSum *table = search->packed;
    for (const Candidate *c = batch; c < batch + count; table += cells_of(search, *c++)) {
        const uint8_t *first = search->cells + (int64_t)c->columns[0] * HELD_ROWS,
                      *second = search->cells + (int64_t)c->columns[1] * HELD_ROWS;
        const int size =
            c->columns[1] == c->columns[0] ? 0 : search->singles[c->columns[1]].sizes[0];
        uint16_t places[HELD_ROWS];
#pragma omp simd
        for (int i = 0; i < held; i++)
            places[i] = (uint16_t)(first[i] * size + second[i]);
#pragma GCC unroll 4
        for (int i = 0; i < held; i++)
            table[places[i]] += pairs[i];
    }
    search->held = 0;
}

static void sum_batch(Search *search, const Candidate *batch, int count, int64_t cells) {
    memset(search->sums, 0, cells * sizeof(GradientSum));
    int packed_rows = 0;
    for (Stretch stretch = {.rows = search->descent->rows, .slots = search->slots};
         stretch_next(&stretch);) {
        const int rows = stretch.end - stretch.begin;
        GradientPair pairs[BINNED_TILE];
        descent_pairs(search->descent, &stretch, pairs);
        if (search->held + rows > HELD_ROWS || packed_rows + rows > MAX_PACKED_ROWS)
            add_held_rows(search, batch, count);
        if (packed_rows + rows > MAX_PACKED_ROWS) {
            unpack_sums(search->packed, cells, search->sums);
            packed_rows = 0;
        }
        for (int i = 0; i < rows; i++)
            search->pairs[search->held + i] = pair_packed(pairs[stretch.begin + i]);
        for (int64_t a = 0; a < search->axis_count; a++) {
            const uint8_t *restrict bins =
                column_ahead(stretch_rows(&stretch), search->axes[a]) + stretch.begin,
                                    *restrict cell_of_bin = search->singles[a].cell_of_bin[0];
            uint8_t *restrict out = search->cells + a * HELD_ROWS + search->held;
            for (int i = 0; i < rows; i++)
                out[i] = cell_of_bin[bins[i]];
        }
        search->held += rows;
        packed_rows += rows;
    }
    add_held_rows(search, batch, count);
    unpack_sums(search->packed, cells, search->sums);
}

// Each rank weighs some of the candidates.
static void weigh_candidates(Search *search, Smoother *smoother, Candidate *all, int count,
                             double *evidence) {
    const Comm comm = search->descent->rows->comm;
    for (int first = 0, end; first < count; first = end) {
        int64_t cells = 0;
        for (end = first; end < count && cells + cells_of(search, all[end]) <= BATCH_CELLS; end++)
            cells += cells_of(search, all[end]);
        sum_batch(search, all + first, end - first, cells);
        for (int rank = 0, c = first; rank < comm.size; rank++) {
            const RowRange part = range_of_part(end - first, rank, comm.size);
            search->bounds[rank + 1] = search->bounds[rank];
            for (; c < first + part.first + part.count; c++)
                search->bounds[rank + 1] += 2 * (int64_t)cells_of(search, all[c]);
        }
        comm_scatter_sums(comm, (int64_t *)search->sums, 1, search->bounds);
        const RowRange own = range_of_rank(comm, end - first);
        const GradientSum *sums = search->sums + search->bounds[comm.rank] / 2;
        for (int64_t c = first + own.first; c < first + own.first + own.count;
             sums += cells_of(search, all[c++])) {
            const Grid grid = grid_of(search, all[c]);
            evidence[c] = smoother_load(smoother, &grid, sums, NULL);
        }
    }
    comm_reduce_all(comm, evidence, count, MPI_DOUBLE, MPI_SUM);
}

static int most_evident_first(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    return a->evidence != b->evidence ? (a->evidence < b->evidence ? 1 : -1)
                                      : memcmp(a->columns, b->columns, sizeof a->columns);
}

Status search_grids(const Descent *descent, Smoother *smoother, const int *ranking, double start,
                    Candidate *found, int *count) {
    const BinnedRows *rows = descent->rows;
    const int axis_count =
        (int)min_i64(rows->columns.count, ranking ? MAX_PAIRED_COLUMNS : MAX_BINNED_COLUMNS);
    SCOPED_ARENA(scratch);
    int *axes = ARENA_ARRAY(&scratch, int, axis_count), listed = 0;
    double *evidence = ARENA_ARRAY(&scratch, double, candidate_room(axis_count));
    Search search = {.descent = descent,
                     .axis_count = axis_count,
                     .axes = axes,
                     .singles = ARENA_ARRAY(&scratch, Grid, axis_count),
                     .cells = arena_alloc(&scratch, axis_count, HELD_ROWS),
                     .pairs = ARENA_ARRAY(&scratch, PackedSum, HELD_ROWS),
                     .bounds = ARENA_ARRAY(&scratch, int64_t, rows->comm.size + 1)};
    TRY(comm_agree(rows->comm, arena_status(&scratch)));
    for (int a = 0; a < axis_count; a++) {
        axes[a] = ranking ? ranking[a] : a;
        search.singles[a] = grid_on(rows->columns, axes[a], axes[a], ranking ? COARSE : SINGLE);
        for (int b = ranking ? 0 : a; b < a + !ranking; b++)
            found[listed++] = (Candidate){.columns = {b, a}};
    }
    int64_t cells = 0;
    for (int c = 0; c < listed; c++)
        cells = min_i64(cells + cells_of(&search, found[c]), BATCH_CELLS);
    search.packed = ARENA_ARRAY(&scratch, PackedSum, cells);
    search.sums = ARENA_ARRAY(&scratch, GradientSum, cells);
    TRY(comm_agree(rows->comm, arena_status(&scratch)));
    const double share = clip(SEARCHED_CELLS / (listed * rows->total_rows + 1), MIN_ROW_SHARE, 1);
    search.slots = some_fitted_slots(rows, start, share);
    weigh_candidates(&search, smoother, found, listed, evidence);
    *count = 0;
    for (int c = 0; c < listed; c++) {
        const int a = axes[found[c].columns[0]], b = axes[found[c].columns[1]];
        if (evidence[c] > log(listed) + 2)
            found[(*count)++] = (Candidate){{(int)min_i64(a, b), (int)max_i64(a, b)}, evidence[c]};
    }
    qsort(found, *count, sizeof *found, most_evident_first);
    return STATUS_OK;
}
