#include "support/binned_toy.h"

#include "boost/losses.h"

// So that a row can be recognised wherever it is put.
static void label_by_number(Toy *toy) {
    for (int64_t i = 0; i < toy->cells.rows.count; i++)
        toy->labels[i] = (float)(toy->cells.rows.first + i);
}

// How often each row is met in these slots, on any rank.
static int *count_visits(const Toy *toy, Slots slots, Arena *arena) {
    int *visits = ARENA_ARRAY(arena, int, toy->cells.rows.total);
    for (Stretch stretch = {.rows = &toy->rows, .slots = slots}; stretch_next(&stretch);)
        for (int i = stretch.begin; i < stretch.end; i++)
            visits[(int)stretch.tile->labels[i]]++;
    comm_reduce_all(toy->job.comm, visits, toy->cells.rows.total, MPI_INT, MPI_SUM);
    return visits;
}

static void offset_by_number(void *context, const int64_t *rows, int count, float *offsets) {
    for (int i = 0; i < count; i++)
        offsets[i] = -(float)(((const Toy *)context)->cells.rows.first + rows[i]);
}

static void check_row(const Toy *toy, const BinnedTile *tile, int i) {
    const int64_t row = (int64_t)tile->labels[i];
    float cells[TOY_WIDTH];
    memcpy(cells, matrix_rows(&toy->cells, row - toy->cells.rows.first, 1), sizeof cells);
    bool is_same = tile->offsets[i] == -tile->labels[i] &&
                   tile->weights[i] == toy->weights[row - toy->cells.rows.first];
    for (int c = 0; c < TOY_WIDTH; c++) {
        const BinnedColumn *column = &toy->columns.of[c];
        is_same &= tile_column(tile->bins, c)[i] == bin_of(&column->mapper, cells[column->source]);
    }
    if (!is_same)
        ck_abort_msg("row %d has changed", (int)row);
}

// On one rank, the largest table has two segments.
START_TEST(every_drawn_row_is_kept_once_with_its_cells) {
    const int totals[] = {40, 3 * BINNED_TILE, 5000, 140000}, total = totals[_i];
    SCOPED(spool_file_close) SpoolFile *file = NULL;
    SCOPED_ARENA(arena);
    Toy toy;
    toy_table(world(), total, &arena, &toy);
    label_by_number(&toy);
    const int gapped = _i == 1 ? 0 : 3000;
    double weight = 0;
    for (int64_t i = 0, row = toy.cells.rows.first; i < toy.cells.rows.count; i++, row++)
        weight += toy.weights[i] *= row >= gapped || row % 7 > 0;
    toy.draw.find_offsets = offset_by_number;
    toy.draw.context = &toy;
    if (_i >= 2)
        ck_assert_ok(spool_file_open(scratch_path(""), &file));
    toy.job.spool_file = file;
    toy_descent(&toy, squared_loss(8), &arena);
    for (Stretch stretch = {.rows = &toy.rows, .slots = {0, SLOT_COUNT}}; stretch_next(&stretch);)
        for (int i = stretch.begin; i < stretch.end; i++)
            check_row(&toy, stretch.tile, i);
    // The second half of the fitted slots goes on from their start.
    const int *held = count_visits(&toy, held_out_slots(&toy.rows), &arena),
              *first = count_visits(&toy, some_fitted_slots(&toy.rows, 0.25, 0.5), &arena),
              *second = count_visits(&toy, some_fitted_slots(&toy.rows, 0.75, 0.5), &arena);
    double count = 0, held_count = 0;
    for (int row = 0; row < total; row++) {
        const bool is_drawn = row >= gapped || row % 7 > 0;
        if (held[row] + first[row] + second[row] != is_drawn)
            ck_abort_msg("row %d is lost or repeated", row);
        count += is_drawn;
        held_count += held[row];
    }
    ck_assert_double_eq(toy.rows.total_rows, count);
    ck_assert_double_eq_tol(held_count, count / 4, 4 * sqrt(count * 3 / 16));
    ck_assert_double_eq_tol(toy.rows.fitted_weight + toy.rows.held_out_weight,
                            comm_sum(world(), weight), 1e-3);
}

START_TEST(a_row_has_the_same_slot_on_any_ranks) {
    enum { TOTAL = 2000 };
    SCOPED_ARENA(arena);
    const int *visits[2];
    for (int k = 0; k < 2; k++) {
        Toy toy;
        toy_table(k ? world() : comm_wrap(MPI_COMM_SELF), TOTAL, &arena, &toy);
        label_by_number(&toy);
        toy_descent(&toy, squared_loss(8), &arena);
        visits[k] = count_visits(&toy, (Slots){200, 700}, &arena);
    }
    ck_assert_mem_eq(visits[0], visits[1], TOTAL * sizeof(int));
}

// A cluster has rows in both of two draws, and on every rank.
START_TEST(clusters_are_held_out_whole) {
    enum { TOTAL = 4000, CLUSTERS = 400 };
    SCOPED_ARENA(arena);
    Toy toy;
    toy_table(world(), TOTAL, &arena, &toy);
    label_by_number(&toy);
    uint32_t *clusters = ARENA_ARRAY(&arena, uint32_t, toy.cells.rows.count);
    for (int64_t i = 0; i < toy.cells.rows.count; i++)
        clusters[i] = (uint32_t)((toy.cells.rows.first + i) % CLUSTERS);
    toy.cells.clusters = clusters;
    RowDraw draws[] = {toy.draw, toy.draw};
    draws[1].key = random_key(9, "second");
    ck_assert_ok(binned_rows_create(&toy.job, toy.columns, draws, 2, 0.25, &arena, &toy.rows));
    const int *held = count_visits(&toy, held_out_slots(&toy.rows), &arena),
              *fitted = count_visits(&toy, fitted_slots(&toy.rows), &arena);
    int held_clusters = 0;
    for (int row = 0; row < TOTAL; row++) {
        if (held[row] != held[row % CLUSTERS] || held[row] == 1 || held[row] + fitted[row] != 2)
            ck_abort_msg("row %d has left its cluster", row);
        held_clusters += row < CLUSTERS && held[row];
    }
    ck_assert_double_eq_tol(held_clusters, CLUSTERS / 4.0, 35);
}

// Light rows are thinned and heavy ones all kept, and each kind must keep its share of the weight.
START_TEST(thinning_is_unbiased) {
    enum { TOTAL = 60000, WANTED = 12000, KINDS = 4 };
    const double given[2][KINDS] = {{1, 1, 1, 1}, {0.1, 0.3, 1, 30}};
    SCOPED_ARENA(arena);
    const RowMatrix cells = {.rows = range_of_rank(world(), TOTAL)};
    double *weights = ARENA_ARRAY(&arena, double, cells.rows.count);
    for (int64_t i = 0; i < cells.rows.count; i++) {
        const int64_t row = cells.rows.first + i;
        weights[i] = given[_i][row % 40 ? row % 3 : 3];
    }
    RowDraw draw = {&cells, _i ? weights : NULL, .key = random_key(_i, "thinning")};
    const double effective = draw_at_most(world(), WANTED, &draw);
    struct {
        double drawn[KINDS], wanted[KINDS], counts[KINDS], squares;
    } sums = {0};
    for (int64_t i = 0, row = cells.rows.first; i < cells.rows.count; i++, row++)
        sums.wanted[row % 40 ? row % 3 : 3] += draw.scale * weights[i];
    for (int64_t next = 0, rows[100]; next < cells.rows.count;) {
        float drawn[100];
        for (int i = draw_rows(&draw, &next, 100, rows, drawn) - 1; i >= 0; i--) {
            const int64_t row = cells.rows.first + rows[i], kind = row % 40 ? row % 3 : 3;
            sums.drawn[kind] += drawn[i];
            sums.counts[kind]++;
            sums.squares += square(drawn[i]);
        }
    }
    comm_reduce_all(world(), &sums, sizeof sums / sizeof(double), MPI_DOUBLE, MPI_SUM);
    double count = 0, weight = 0;
    for (int kind = 0; kind < KINDS; kind++) {
        ck_assert_double_eq_tol(sums.drawn[kind] / sums.wanted[kind], 1,
                                4 / sqrt(sums.counts[kind]));
        count += sums.counts[kind];
        weight += sums.drawn[kind];
    }
    ck_assert_double_le(count, WANTED + 4 * sqrt(WANTED));
    ck_assert_double_eq_tol(weight / effective, 1, 0.03);
    ck_assert_double_eq_tol(square(weight) / sums.squares / effective, 1, 0.03);
    if (_i)
        ck_assert_double_eq(sums.counts[3], TOTAL / 40.0);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_drawn_row_is_kept_once_with_its_cells, 0,
                        world().size == 1 ? 4 : 3);
    tcase_add_test(tests, a_row_has_the_same_slot_on_any_ranks);
    tcase_add_test(tests, clusters_are_held_out_whole);
    tcase_add_loop_test(tests, thinning_is_unbiased, 0, 2);
}
