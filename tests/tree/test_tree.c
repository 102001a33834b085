#include "support/binned_toy.h"

#include "boost/losses.h"
#include "tree/grow.h"

static int walk(const Leaf *tree, const uint8_t *bins, int row) {
    int leaf = 0;
    for (int k = 1; k < tree_size(tree); k++) {
        const int bin = tile_column(bins, tree[k].column)[row];
        if (tree[k].parent == leaf && tree[k].bins.bits[bin / 8] & 1 << bin % 8)
            leaf = k;
    }
    return leaf;
}

static void random_tree(Random *random, int size, int columns, Leaf *tree) {
    for (int k = 0; k < size; k++) {
        tree[k] = (Leaf){.parent = k ? (int)random_below(random, k) : -size, .value = (float)k + 1};
        tree[k].column = (int)random_below(random, columns);
        for (int bin = 0; bin < BYTE_BINS; bin++)
            if (random_word(random) % 3 == 0)
                bin_set_add(&tree[k].bins, bin);
    }
}

START_TEST(rows_are_routed_as_by_a_plain_walk) {
    enum { COLUMNS = 6 };
    const int sizes[] = {1, 2, 17, 32, 33, MAX_LEAVES};
    Random random = random_stream(random_key(_i, "route"), 0);
    uint8_t bins[COLUMNS * BINNED_TILE];
    for (int k = 0; k < LENGTH_OF(bins); k++)
        bins[k] = (uint8_t)random_word(&random);
    for (int s = 0; s < LENGTH_OF(sizes); s++) {
        const int size = sizes[s], middle = (size + 1) / 2;
        Leaf tree[MAX_LEAVES];
        random_tree(&random, size, COLUMNS, tree);
        ck_assert(trees_are_valid(tree, size, COLUMNS));
        const TileRows rows = {_i, bins, s % 2 * 13 * s, BINNED_TILE - s % 3 * 35, 0};
        uint8_t leaves[BINNED_TILE] = {0};
        uint16_t listed[BINNED_TILE];
        float scores[BINNED_TILE];
        for (int i = 0; i < BINNED_TILE; i++)
            scores[i] = (float)i;
        tree_route(tree, 1, middle, rows, leaves);
        tree_route(tree, middle, size, rows, leaves);
        tree_add(tree, rows, -0.5F, scores);
        uint64_t marks[BINNED_TILE / 64];
        const int count = rows_in_leaves(leaves, middle, rows.begin, rows.end, listed, marks);
        int next = 0;
        for (int i = 0; i < BINNED_TILE; i++) {
            const bool is_in = i >= rows.begin && i < rows.end;
            const int leaf = walk(tree, bins, i);
            if (scores[i] != (float)i - (is_in ? tree[leaf].value / 2 : 0) ||
                (is_in && (leaves[i] != leaf || (leaf >= middle && listed[next++] != i))))
                ck_abort_msg("row %d in a tree of %d leaves", i, size);
        }
        ck_assert_int_eq(count, next);
    }
}

START_TEST(plain_columns_are_routed_like_a_tile) {
    enum { COLUMNS = 4, ROWS = 3 * ROUTED_TOGETHER + 21 };
    Random random = random_stream(random_key(_i, "columns"), 0);
    uint8_t bins[COLUMNS][ROWS], tile[COLUMNS][BINNED_TILE], leaves[ROWS];
    for (int c = 0; c < COLUMNS; c++)
        for (int i = 0; i < ROWS; i++)
            leaves[i] = tile[c][i] = bins[c][i] = (uint8_t)random_word(&random);
    Leaf tree[20];
    random_tree(&random, LENGTH_OF(tree), COLUMNS, tree);
    tree_route_columns(_i, tree, (uint8_t *)bins, ROWS, leaves);
    for (int i = 0; i < ROWS; i++)
        ck_assert_int_eq(leaves[i], walk(tree, (uint8_t *)tile, i));
}

START_TEST(damaged_trees_are_not_valid) {
    Random random = random_stream(random_key(0, "damage"), 0);
    Leaf trees[9];
    random_tree(&random, 4, 3, trees);
    random_tree(&random, 5, 3, trees + 4);
    ck_assert(trees_are_valid(trees, 9, 3));
    int32_t *fields[] = {&trees[4].parent, &trees[4].parent, &trees[6].parent,
                         &trees[6].parent, &trees[8].column, &trees[8].column};
    const int32_t values[] = {0, -6, 2, -1, 3, -1};
    *fields[_i] = values[_i];
    ck_assert(!trees_are_valid(trees, 9, 3));
}

static const TreeShape shape = {.max_leaves = 24,
                                .row_share = 1,
                                .column_share = 1,
                                .rate = 0.5,
                                .rule = {.ridge = 2, .min_curvature = 10}};

// A second tree starts from the scores that the first has left, and from one of its splits. On one
// rank, the larger table has more copies of a row than a packed sum can hold.
START_TEST(a_leafs_value_is_the_weighted_mean_of_its_residuals) {
    SCOPED_ARENA(arena);
    Toy toy;
    toy_table(world(), _i ? 100000 : 3000, &arena, &toy);
    toy.draw.weights = _i ? NULL : toy.weights;
    for (int64_t i = 3000; i < toy.cells.rows.count; i++) {
        toy_row(0, toy.cells.values + i * TOY_WIDTH);
        toy.labels[i] = 2;
    }
    toy_descent(&toy, squared_loss(8), &arena);
    Grower *grower;
    ck_assert_ok(grower_create(&toy.descent, shape, &arena, &grower));
    Leaf tree[MAX_LEAVES] = {0};
    for (int round = 0; round < 2 - _i; round++) {
        Random random = random_stream(random_key(0, "grow"), round);
        const Leaf given = round ? tree[2] : (Leaf){0};
        if (round) {
            tree[1] = (Leaf){.column = given.column, .bins = given.bins};
            grow_tree_from(grower, &random, (TreeStart){.size = 2, .row_share = 1}, tree);
            ck_assert_int_eq(tree[1].column, given.column);
            ck_assert_mem_eq(&tree[1].bins, &given.bins, sizeof given.bins);
        } else {
            grow_tree(grower, &random, tree);
        }
        ck_assert_int_eq(tree_size(tree), shape.max_leaves);
        ck_assert(trees_are_valid(tree, tree_size(tree), TOY_WIDTH));
        double sums[MAX_LEAVES][2] = {0};
        for (Stretch at = {.rows = &toy.rows, .slots = fitted_slots(&toy.rows)};
             stretch_next(&at);) {
            const float *scores = spool_read(toy.descent.scores, at.index, 1);
            for (int i = at.begin; i < at.end; i++) {
                double *sum = sums[walk(tree, at.tile->bins, i)];
                sum[0] += at.tile->weights[i] * (at.tile->labels[i] - scores[i]);
                sum[1] += at.tile->weights[i];
            }
        }
        comm_reduce_all(world(), sums, sizeof sums / sizeof(double), MPI_DOUBLE, MPI_SUM);
        for (int k = 0; k < tree_size(tree); k++) {
            ck_assert_double_eq_tol(
                tree[k].value, shape.rate * sums[k][0] / (sums[k][1] + shape.rule.ridge), 3e-4);
            ck_assert_double_ge(sums[k][1], shape.rule.min_curvature - 0.01);
        }
        const double before = descent_loss(&toy.descent),
                     foreseen = descent_loss_with(&toy.descent, tree_add, tree, 1);
        descent_add(&toy.descent, (Slots){0, SLOT_COUNT}, tree_add, tree, 1);
        ck_assert_double_eq(descent_loss(&toy.descent), foreseen);
        ck_assert_double_lt(foreseen, 0.75 * before);
    }
}

START_TEST(a_tree_finds_planted_steps_and_stops) {
    SCOPED_ARENA(arena);
    Toy toy;
    toy_table(world(), 2000, &arena, &toy);
    for (int64_t i = 0; i < toy.cells.rows.count; i++) {
        const float *cells = matrix_rows(&toy.cells, i, 1);
        toy.labels[i] = (int)cells[TOY_CATEGORY] % 3 == 1 ? 3
                        : cells[TOY_COUNT] > 2            ? -2
                                                          : (isnan(cells[TOY_HOLED]) ? -1.0F : 0);
    }
    toy_descent(&toy, squared_loss(8), &arena);
    const TreeShape exact = {16, 0.5, 1, 1, .rule = {.min_curvature = 1, .price = 1}};
    Grower *grower;
    ck_assert_ok(grower_create(&toy.descent, exact, &arena, &grower));
    Leaf tree[MAX_LEAVES];
    Random random = random_stream(random_key(0, "steps"), 0);
    grow_tree(grower, &random, tree);
    ck_assert_int_eq(tree_size(tree), 4);
    ck_assert_double_lt(descent_loss_with(&toy.descent, tree_add, tree, 1), 0.01);
}

// Column 0 is the label itself, and is not listed. The last, which tells most, is far down the
// list.
START_TEST(a_tree_on_a_sample_looks_at_all_the_listed_columns_and_no_other) {
    enum { COLUMNS = 150, ROWS = BINNED_TILE + 90 };
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "listed"), 0);
    const BinnedColumns columns = {COLUMNS, ARENA_ARRAY(&arena, BinnedColumn, COLUMNS)};
    uint8_t(*bins)[ROWS] = arena_alloc(&arena, COLUMNS, ROWS);
    int listed[COLUMNS];
    for (int c = 0; c < COLUMNS; c++) {
        listed[c] = c;
        columns.of[c].mapper = bins_without_edges(false, 4);
        for (int i = 0; i < ROWS; i++)
            bins[c][i] = (uint8_t)random_below(&random, 4);
    }
    double sums[2] = {0}, counts[2] = {0};
    for (int i = 0; i < ROWS; i++) {
        const int side = bins[COLUMNS - 1][i] == 3;
        sums[side] += bins[0][i] = (uint8_t)(2 * side + i % 2);
        counts[side]++;
    }
    const BinnedRows rows = binned_rows_of_sample(columns, (uint8_t *)bins, ROWS, &arena);
    for (int i = 0; i < ROWS; i++)
        ((BinnedTile *)spool_edit(rows.tiles, i / BINNED_TILE, 1))->labels[i % BINNED_TILE] =
            bins[0][i];
    const Loss loss = squared_loss(8);
    Descent descent;
    Grower *grower;
    const TreeShape on_list = {8, .rate = 1, .rule = {.min_curvature = 1, .price = 10},
                               .max_listed = COLUMNS - 1};
    ck_assert_ok(descent_create(&rows, &loss, &arena, &descent));
    ck_assert_ok(grower_create(&descent, on_list, &arena, &grower));
    Leaf tree[8];
    grow_tree_on(grower, listed + 1, COLUMNS - 1, tree);
    ck_assert_int_eq(tree_size(tree), 2);
    ck_assert_int_eq(tree[1].column, COLUMNS - 1);
    for (int side = 0; side < 2; side++)
        ck_assert_double_eq_tol(tree[side].value, sums[side] / counts[side], 3e-4);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, plain_columns_are_routed_like_a_tile, 0, (int)isa_chosen() + 1);
    tcase_add_test(tests, a_tree_on_a_sample_looks_at_all_the_listed_columns_and_no_other);
    tcase_add_loop_test(tests, rows_are_routed_as_by_a_plain_walk, 0, (int)isa_chosen() + 1);
    tcase_add_loop_test(tests, damaged_trees_are_not_valid, 0, 6);
    tcase_add_loop_test(tests, a_leafs_value_is_the_weighted_mean_of_its_residuals, 0,
                        world().size == 1 ? 2 : 1);
    tcase_add_test(tests, a_tree_finds_planted_steps_and_stops);
}
