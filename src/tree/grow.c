#include "tree/grow.h"

#include <string.h>

enum { MAX_TREE_COLUMNS = 64, MAX_SPLITS_IN_PASS = 32, COLUMNS_AT_ONCE = 4 };

// A pass also splits the leaves that gain this share of what the best one does.
static const double NEAR_BEST = 0.2;

// Newton's step overshoots where the curvature is nearly 0.
static const double MAX_VALUE = 4;

typedef struct {
    GradientPair pairs[BINNED_TILE];
    uint8_t leaves[BINNED_TILE];
} TileState;

struct Grower {
    const Descent *descent;
    TreeShape shape;
    Spool *states;
    // The tree's columns come first, and each starts at its place in a leaf's histogram.
    int *columns, column_count, *places;
    Slots slots;
    int routed;              // the leaves that have taken their rows
    PackedSum *packed;       // [MAX_SPLITS_IN_PASS][bins]
    GradientSum *histograms; // [max_leaves][bins]
    GradientSum sums[MAX_LEAVES];
    Split splits[MAX_LEAVES];
    int split_columns[MAX_LEAVES];
};

static int most_bins(int columns) {
    return (int)min_i64(columns, MAX_TREE_COLUMNS) * BYTE_BINS;
}

double grower_bytes(int columns, int max_leaves) {
    return most_bins(columns) * (8.0 * MAX_SPLITS_IN_PASS + 16.0 * max_leaves);
}

Status grower_create(const Descent *descent, TreeShape shape, Arena *arena, Grower **grower) {
    const BinnedRows *rows = descent->rows;
    const int count = rows->columns.count;
    shape.rule.isa = rows->isa;
    shape.rule.residual_step = descent->residual_step;
    shape.rule.curvature_step = descent->curvature_step;
    int64_t bins = shape.max_listed ? 0 : most_bins(count);
    for (int c = 0; c < count; c++)
        bins = max_i64(bins, (int64_t)shape.max_listed * column_bins(&rows->columns.of[c]));
    const Grower made = {
        .descent = descent,
        .shape = shape,
        .states = spool_beside(rows, sizeof(TileState), arena),
        .columns = ARENA_ARRAY(arena, int, count),
        .column_count =
            (int)min_i64(round_up((int64_t)ceil(shape.column_share * count), COLUMNS_AT_ONCE),
                         min_i64(count, MAX_TREE_COLUMNS)),
        .places = ARENA_ARRAY(arena, int, count + 1),
        .packed = arena_alloc(arena, min_i64(MAX_SPLITS_IN_PASS, shape.max_leaves),
                              bins * sizeof(PackedSum)),
        .histograms = arena_alloc(arena, shape.max_leaves, bins * sizeof(GradientSum))};
    *grower = ARENA_ARRAY(arena, Grower, 1);
    TRY(comm_agree(rows->comm, arena_status(arena)));
    **grower = made;
    return STATUS_OK;
}

static void choose_columns(Grower *grower, Random *random) {
    const BinnedColumns all = grower->descent->rows->columns;
    for (int c = 0; c < all.count; c++)
        grower->columns[c] = c;
    for (int c = 0; c < grower->column_count; c++) {
        const int other = c + (int)random_below(random, all.count - c),
                  column = grower->columns[other];
        grower->columns[other] = grower->columns[c];
        grower->columns[c] = column;
    }
}

static int64_t leaf_bins(const Grower *grower) {
    return grower->places[grower->column_count];
}

static GradientSum *histogram_of(const Grower *grower, int leaf) {
    return grower->histograms + leaf * leaf_bins(grower);
}

typedef struct {
    int count;
    uint16_t rows[BINNED_TILE];
    PackedSum pairs[BINNED_TILE], *histograms[BINNED_TILE];
} Selection;

// Several columns at once share the loads of a row, and hide the wait for a bin that repeats.
static void add_selection(const Grower *grower, const Selection *selection, TileRows rows) {
    const int count = selection->count, *columns = grower->columns, *places = grower->places;
    int c = 0;
    for (; c + COLUMNS_AT_ONCE <= grower->column_count; c += COLUMNS_AT_ONCE) {
        const uint8_t *cells[COLUMNS_AT_ONCE];
        int64_t starts[COLUMNS_AT_ONCE];
        for (int k = 0; k < COLUMNS_AT_ONCE; k++)
            cells[k] = column_ahead(rows, columns[c + k]), starts[k] = places[c + k];
        for (int i = 0; i < count; i++) {
            const int64_t row = selection->rows[i];
            const PackedSum pair = selection->pairs[i];
            PackedSum *histogram = selection->histograms[i];
            int64_t at[COLUMNS_AT_ONCE];
            for (int k = 0; k < COLUMNS_AT_ONCE; k++)
                at[k] = starts[k] + cells[k][row];
            for (int k = 0; k < COLUMNS_AT_ONCE; k++)
                histogram[at[k]] += pair;
        }
    }
    for (; c < grower->column_count; c++) {
        const uint8_t *cells = column_ahead(rows, columns[c]);
        for (int i = 0; i < count; i++)
            selection->histograms[i][places[c] + cells[selection->rows[i]]] += selection->pairs[i];
    }
}

// The root has all the rows, so they need no list.
static void add_to_root(const Grower *grower, const GradientPair *pairs, TileRows rows) {
    PackedSum packed[BINNED_TILE];
    for (int i = rows.begin; i < rows.end; i++)
        packed[i] = pair_packed(pairs[i]);
    int c = 0;
    for (; c + COLUMNS_AT_ONCE <= grower->column_count; c += COLUMNS_AT_ONCE) {
        const uint8_t *cells[COLUMNS_AT_ONCE];
        PackedSum *histograms[COLUMNS_AT_ONCE];
        for (int k = 0; k < COLUMNS_AT_ONCE; k++) {
            cells[k] = column_ahead(rows, grower->columns[c + k]);
            histograms[k] = grower->packed + grower->places[c + k];
        }
        for (int64_t i = rows.begin; i < rows.end; i++)
            for (int k = 0; k < COLUMNS_AT_ONCE; k++)
                histograms[k][cells[k][i]] += packed[i];
    }
    for (; c < grower->column_count; c++) {
        const uint8_t *cells = column_ahead(rows, grower->columns[c]);
        PackedSum *histogram = grower->packed + grower->places[c];
        for (int i = rows.begin; i < rows.end; i++)
            histogram[cells[i]] += packed[i];
    }
}

// Returns the number of rows in the leaves from `first` on.
static int add_to_leaves(const Grower *grower, const TileState *state, int first, TileRows rows) {
    Selection selection;
    selection.count = rows_in_leaves(state->leaves, first, rows.begin, rows.end, selection.rows);
    const int64_t stride = leaf_bins(grower);
    for (int i = 0; i < selection.count; i++) {
        const int row = selection.rows[i];
        selection.pairs[i] = pair_packed(state->pairs[row]);
        selection.histograms[i] = grower->packed + (state->leaves[row] - first) * stride;
    }
    add_selection(grower, &selection, rows);
    return selection.count;
}

// The histograms of the leaves from `first` to `end`, which first take their rows.
static void sum_histograms(Grower *grower, const Leaf *tree, int first, int end) {
    const BinnedRows *rows = grower->descent->rows;
    const int64_t count = (end - first) * leaf_bins(grower);
    GradientSum *sums = histogram_of(grower, first);
    memset(sums, 0, count * sizeof *sums);
    grower->routed = end;
    int packed_rows = 0;
    for (Stretch stretch = {.rows = rows, .slots = grower->slots}; stretch_next(&stretch);) {
        TileState *state = spool_edit(grower->states, stretch.index, 1);
        if (first == 0) {
            descent_pairs(grower->descent, &stretch, state->pairs);
            memset(state->leaves, 0, sizeof state->leaves);
            add_to_root(grower, state->pairs, stretch_rows(&stretch));
            packed_rows += stretch.end - stretch.begin;
        } else {
            for (size_t line = 0; line < sizeof *state; line += 64)
                __builtin_prefetch((const char *)(state + 1) + line, 0, 2);
            tree_route(tree, first, end, stretch_rows(&stretch), state->leaves);
            packed_rows += add_to_leaves(grower, state, first, stretch_rows(&stretch));
        }
        if (packed_rows > MAX_PACKED_ROWS - BINNED_TILE) {
            unpack_sums(grower->packed, count, sums);
            packed_rows = 0;
        }
    }
    unpack_sums(grower->packed, count, sums);
    comm_reduce_all(rows->comm, sums, 2 * count, MPI_INT64_T, MPI_SUM);
}

static void examine(Grower *grower, int leaf) {
    const BinnedColumn *all = grower->descent->rows->columns.of;
    const SplitRule *rule = &grower->shape.rule;
    grower->splits[leaf] = (Split){0};
    if ((double)grower->sums[leaf].curvature * rule->curvature_step < 2 * rule->min_curvature)
        return;
    for (int c = 0; c < grower->column_count; c++) {
        const BinnedColumn *column = &all[grower->columns[c]];
        if (find_split(rule, histogram_of(grower, leaf) + grower->places[c], column_bins(column),
                       column->mapper.is_category, grower->sums[leaf], &grower->splits[leaf]))
            grower->split_columns[leaf] = grower->columns[c];
    }
}

// Returns the new number of leaves.
static int split_leaves(Grower *grower, Leaf *tree, int size) {
    const int room = grower->shape.max_leaves - size;
    const int limit = size + (int)min_i64(room > 4 ? room / 2 : room, MAX_SPLITS_IN_PASS);
    int end = size;
    for (double least = 0; end < limit; end++) {
        int leaf = 0;
        for (int k = 1; k < size; k++)
            leaf = grower->splits[k].gain > grower->splits[leaf].gain ? k : leaf;
        Split *split = &grower->splits[leaf];
        if (split->gain <= least)
            break;
        least = fmax(least, NEAR_BEST * split->gain);
        tree[end] = (Leaf){.parent = leaf,
                           .column = grower->split_columns[leaf],
                           .gain = (float)split->gain,
                           .bins = split->bins};
        grower->sums[end] = split->sum;
        grower->sums[leaf].residual -= split->sum.residual;
        grower->sums[leaf].curvature -= split->sum.curvature;
        split->gain = 0;
    }
    return end;
}

// A parent keeps what its child did not take.
static void examine_children(Grower *grower, const Leaf *tree, int first, int end) {
    const int64_t bins = leaf_bins(grower);
    for (int leaf = first; leaf < end; leaf++) {
        GradientSum *restrict kept = histogram_of(grower, tree[leaf].parent);
        const GradientSum *restrict taken = histogram_of(grower, leaf);
        for (int64_t k = 0; k < bins; k++) {
            kept[k].residual -= taken[k].residual;
            kept[k].curvature -= taken[k].curvature;
        }
        examine(grower, tree[leaf].parent);
        examine(grower, leaf);
    }
}

static void grow(Grower *grower, Leaf *tree) {
    const TreeShape *shape = &grower->shape;
    const BinnedColumn *all = grower->descent->rows->columns.of;
    for (int c = 0; c < grower->column_count; c++)
        grower->places[c + 1] = grower->places[c] + column_bins(&all[grower->columns[c]]);
    sum_histograms(grower, tree, 0, 1);
    grower->sums[0] = (GradientSum){0};
    for (int bin = 0; bin < grower->places[1]; bin++) {
        grower->sums[0].residual += grower->histograms[bin].residual;
        grower->sums[0].curvature += grower->histograms[bin].curvature;
    }
    examine(grower, 0);
    int size = 1;
    for (int end; (end = split_leaves(grower, tree, size)) > size; size = end) {
        if (end == shape->max_leaves)
            continue;
        sum_histograms(grower, tree, size, end);
        examine_children(grower, tree, size, end);
    }
    tree[0] = (Leaf){.parent = -size};
    for (int k = 0; k < size; k++)
        tree[k].value =
            score_rounded((float)(shape->rate * clip(leaf_value(&shape->rule, grower->sums[k]),
                                                     -MAX_VALUE, MAX_VALUE)));
}

void grow_tree(Grower *grower, Random *random, Leaf *tree) {
    choose_columns(grower, random);
    grower->slots = grower->shape.sees_held_out
                        ? all_slots()
                        : some_fitted_slots(grower->descent->rows, random_uniform(random),
                                            grower->shape.row_share);
    grow(grower, tree);
}

void grow_tree_on(Grower *grower, const int *columns, int count, Leaf *tree) {
    memcpy(grower->columns, columns, count * sizeof *columns);
    grower->column_count = count;
    grower->slots = fitted_slots(grower->descent->rows);
    grow(grower, tree);
}

void add_grown_tree(const Grower *grower, const Leaf *tree) {
    const Descent *descent = grower->descent;
    const BinnedRows *rows = descent->rows;
    for (Stretch stretch = {.rows = rows, .slots = grower->slots}; stretch_next(&stretch);) {
        uint8_t leaves[BINNED_TILE];
        memcpy(leaves, ((const TileState *)spool_read(grower->states, stretch.index, 1))->leaves,
               sizeof leaves);
        tree_route(tree, grower->routed, tree_size(tree), stretch_rows(&stretch), leaves);
        tree_add_routed(tree, leaves, stretch_rows(&stretch), 1,
                        spool_edit(descent->scores, stretch.index, 1));
    }
    // Slots that went round past the last leave a gap in the middle.
    const Slots seen = grower->slots;
    const int over = (int)max_i64(seen.end - SLOT_COUNT, 0), held_out = rows->held_out_slots;
    const Slots unseen[] = {{0, over > 0 ? held_out : seen.first},
                            over > 0 ? (Slots){held_out + over, seen.first}
                                     : (Slots){seen.end, SLOT_COUNT}};
    for (int k = 0; k < LENGTH_OF(unseen); k++)
        descent_add(descent, unseen[k], tree_add, tree, 1);
}
