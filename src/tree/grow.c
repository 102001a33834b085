#include "tree/grow.h"

#include "comm/sums.h"
#include "tree/histogram.h"

#include <string.h>

enum { MAX_TREE_COLUMNS = 64, MAX_SPLITS_IN_PASS = 32, COLUMNS_AT_ONCE = 4 };

// A pass also splits the leaves that gain this share of what the best one does.
static const double NEAR_BEST = 0.2;

// Newton's step overshoots where the curvature is nearly 0.
static const double MAX_VALUE = 4;

// The best split of a leaf, on a column that has this place among the tree's.
typedef struct {
    Split split;
    GradientSum total; // of the leaf
    int64_t column;
} Choice;

struct Grower {
    const Descent *descent;
    TreeShape shape;
    Spool *states;
    // The tree's columns come first, and each starts at its place in a leaf's histogram.
    int *columns, column_count, *places;
    // A rank gets the sums of only some columns, and searches those.
    int64_t *bounds; // [ranks + 1] in a leaf's histogram, counted in its numbers
    int first_own, end_own;
    Slots slots;
    int routed;               // the leaves that have taken their rows
    PackedHistograms summing; // of up to MAX_SPLITS_IN_PASS leaves
    GradientSum *histograms;  // [max_leaves][bins]
    GradientSum sums[MAX_LEAVES];
    Choice choices[MAX_LEAVES];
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
        .bounds = ARENA_ARRAY(arena, int64_t, rows->comm.size + 1),
        .summing = {.columns = ARENA_ARRAY(arena, SummedColumn, count),
                    .packed = arena_alloc(arena, min_i64(MAX_SPLITS_IN_PASS, shape.max_leaves),
                                          bins * sizeof(PackedSum)),
                    .totals = ARENA_ARRAY(arena, PackedSum, MAX_SPLITS_IN_PASS)},
        .histograms = arena_alloc(arena, shape.max_leaves, bins * sizeof(GradientSum))};
    *grower = ARENA_ARRAY(arena, Grower, 1);
    TRY(comm_agree(rows->comm, arena_status(arena)));
    **grower = made;
    return STATUS_OK;
}

void grower_set_level_price(Grower *grower, double price) {
    grower->shape.rule.level_price = price;
}

static void choose_columns(Grower *grower, Random *random) {
    const BinnedColumns all = grower->descent->rows->columns;
    for (int c = 0; c < all.count; c++)
        grower->columns[c] = c;
    const int fixed = grower->shape.favours_first ? grower->column_count / 4 : 0;
    for (int c = fixed; c < grower->column_count; c++) {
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
        }
        if (end == 1) {
            histograms_add_root(&grower->summing, state->pairs, stretch_rows(&stretch));
            packed_rows += stretch.end - stretch.begin;
        } else {
            for (size_t line = 0; line < sizeof *state; line += 64)
                __builtin_prefetch((const char *)(state + 1) + line, 0, 2);
            tree_route(tree, first > 0 ? first : 1, end, stretch_rows(&stretch), state->leaves);
            packed_rows +=
                histograms_add_leaves(&grower->summing, state, first, stretch_rows(&stretch));
        }
        if (packed_rows > MAX_PACKED_ROWS - BINNED_TILE) {
            histograms_unpack(&grower->summing, end - first, sums);
            packed_rows = 0;
        }
    }
    histograms_unpack(&grower->summing, end - first, sums);
    comm_scatter_sums(rows->comm, (int64_t *)sums, end - first, grower->bounds);
}

static Choice examine(const Grower *grower, int leaf) {
    const BinnedColumn *all = grower->descent->rows->columns.of;
    const SplitRule *rule = &grower->shape.rule;
    const bool has_columns = grower->first_own < grower->end_own;
    Choice best = {.total = grower->sums[leaf],
                   .column = has_columns ? grower->first_own : grower->column_count};
    if ((double)best.total.curvature * rule->curvature_step < 2 * rule->min_curvature)
        return best;
    for (int c = grower->first_own; c < grower->end_own; c++) {
        const BinnedColumn *column = &all[grower->columns[c]];
        if (find_split(rule, histogram_of(grower, leaf) + grower->places[c], column_bins(column),
                       column->mapper.is_category, best.total, &best.split))
            best.column = c;
    }
    return best;
}

// Ties go to the earlier column, as they do within a rank. MPI's buffers may be unaligned.
// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
static void keep_better(void *others, void *own, int *count, MPI_Datatype *type) {
    (void)type;
    for (size_t at = 0; at < *count * sizeof(Choice); at += sizeof(Choice)) {
        Choice a, b;
        memcpy(&a, (char *)others + at, sizeof a);
        memcpy(&b, (char *)own + at, sizeof b);
        if (a.split.gain != b.split.gain ? a.split.gain > b.split.gain : a.column < b.column)
            memcpy((char *)own + at, &a, sizeof a);
    }
}

static void choose_splits(Grower *grower, const int *leaves, int count) {
    Choice choices[2 * MAX_SPLITS_IN_PASS];
    for (int k = 0; k < count; k++)
        choices[k] = examine(grower, leaves[k]);
    comm_merge_all(grower->descent->rows->comm, choices, count, sizeof *choices, keep_better);
    for (int k = 0; k < count; k++)
        grower->choices[leaves[k]] = choices[k];
}

// Returns the new number of leaves.
static int split_leaves(Grower *grower, Leaf *tree, int size) {
    const int room = grower->shape.max_leaves - size;
    const int limit = size + (int)min_i64(room > 4 ? room / 2 : room, MAX_SPLITS_IN_PASS);
    int end = size;
    for (double least = 0; end < limit; end++) {
        int leaf = 0;
        for (int k = 1; k < size; k++)
            leaf = grower->choices[k].split.gain > grower->choices[leaf].split.gain ? k : leaf;
        Split *split = &grower->choices[leaf].split;
        if (split->gain <= least)
            break;
        least = fmax(least, NEAR_BEST * split->gain);
        tree[end] = (Leaf){.parent = leaf,
                           .column = grower->columns[grower->choices[leaf].column],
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
    const int64_t first_bin = grower->places[grower->first_own],
                  end_bin = grower->places[grower->end_own];
    int changed[2 * MAX_SPLITS_IN_PASS], count = 0;
    for (int leaf = first; leaf < end; leaf++) {
        GradientSum *restrict kept = histogram_of(grower, tree[leaf].parent);
        const GradientSum *restrict taken = histogram_of(grower, leaf);
        for (int64_t k = first_bin; k < end_bin; k++) {
            kept[k].residual -= taken[k].residual;
            kept[k].curvature -= taken[k].curvature;
        }
        changed[count++] = tree[leaf].parent;
        changed[count++] = leaf;
    }
    choose_splits(grower, changed, count);
}

// Any column has all of a leaf's rows, and a rank without one learns their sum from the others.
static void examine_first_leaves(Grower *grower, int count) {
    const int own = grower->first_own, first_bin = grower->places[own],
              end_bin = grower->places[own + (own < grower->end_own)];
    int leaves[MAX_SPLITS_IN_PASS] = {0};
    for (int leaf = 0; leaf < count; leaf++) {
        GradientSum total = {0};
        for (int bin = first_bin; bin < end_bin; bin++) {
            total.residual += histogram_of(grower, leaf)[bin].residual;
            total.curvature += histogram_of(grower, leaf)[bin].curvature;
        }
        grower->sums[leaf] = total;
        leaves[leaf] = leaf;
    }
    choose_splits(grower, leaves, count);
    for (int leaf = 0; leaf < count; leaf++)
        grower->sums[leaf] = grower->choices[leaf].total;
}

static void place_columns(Grower *grower) {
    const BinnedRows *rows = grower->descent->rows;
    const int64_t count = grower->column_count, ranks = rows->comm.size;
    for (int c = 0; c < count; c++)
        grower->places[c + 1] =
            grower->places[c] + column_bins(&rows->columns.of[grower->columns[c]]);
    PackedHistograms *summing = &grower->summing;
    summing->count = (int)count, summing->dense_count = 0, summing->leaf_bins = leaf_bins(grower);
    for (int c = 0, sparse = summing->count; c < count; c++) {
        const SummedColumn column =
            summed_column(rows->columns, grower->columns[c], grower->places[c]);
        summing->columns[column.usual < 0 ? summing->dense_count++ : --sparse] = column;
    }
    for (int rank = 0; rank <= ranks; rank++)
        grower->bounds[rank] = 2 * (int64_t)grower->places[count * rank / ranks];
    grower->first_own = (int)(count * rows->comm.rank / ranks);
    grower->end_own = (int)(count * (rows->comm.rank + 1) / ranks);
}

static void grow(Grower *grower, int size, Leaf *tree) {
    const TreeShape *shape = &grower->shape;
    place_columns(grower);
    sum_histograms(grower, tree, 0, size);
    examine_first_leaves(grower, size);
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

void grow_tree_from(Grower *grower, Random *random, TreeStart start, Leaf *tree) {
    const double price = grower->shape.rule.price;
    choose_columns(grower, random);
    grower->slots =
        grower->shape.sees_held_out
            ? all_slots()
            : some_fitted_slots(grower->descent->rows, random_uniform(random), start.row_share);
    grower->shape.rule.price = start.price;
    grow(grower, start.size, tree);
    grower->shape.rule.price = price;
}

void grow_tree(Grower *grower, Random *random, Leaf *tree) {
    const TreeStart start = {1, grower->shape.row_share, grower->shape.rule.price};
    grow_tree_from(grower, random, start, tree);
}

void grow_tree_on(Grower *grower, const int *columns, int count, Leaf *tree) {
    memcpy(grower->columns, columns, count * sizeof *columns);
    grower->column_count = count;
    grower->slots = fitted_slots(grower->descent->rows);
    grow(grower, 1, tree);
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
