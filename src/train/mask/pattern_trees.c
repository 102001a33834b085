// Grows a tree for each column that may be hidden, which tells the test rows that lack it from
// those that have it. A split must beat what the best of so many candidates gains by chance.
#include "train/mask/pattern.h"

#include "train/mask/pattern_tuning.h"
#include "tree/grow.h"

static void count_labels(int count, const float *scores, const float *labels, float *residuals,
                         float *curvatures) {
    (void)scores;
    for (int i = 0; i < count; i++) {
        residuals[i] = labels[i];
        curvatures[i] = 1;
    }
}

// Its steps are 1, so the grower's sums count the rows and their holes.
static const Loss counting = {count_labels, .max_residual = RESIDUAL_STEPS,
                              .max_curvature = CURVATURE_STEPS};

static TreeShape tree_shape(const BinnedPair *pair, int radius, const double *n_log_n) {
    const double price = log(pair->column_count) + split_price;
    // All splits together gain at most a bit a row, which keeps a wide table's histograms small.
    return (TreeShape){.max_leaves = (int)fmin(PATTERN_LEAVES, 2 + pair->test.rows * M_LN2 / price),
                       .max_listed = (int)min_i64(2 * (int64_t)radius, pair->column_count),
                       .rule = {.min_curvature = MIN_LEAF_ROWS,
                                .price = price,
                                .cut_price = cut_price,
                                .level_price = level_price,
                                .n_log_n = n_log_n}};
}

static void label_holes(const BinnedRows *rows, int column) {
    for (int64_t t = 0; t < rows->tile_count; t++) {
        BinnedTile *tile = spool_edit(rows->tiles, t, 1);
        const uint8_t *restrict bins = tile_column(tile->bins, column);
        for (int i = 0; i < BINNED_TILE; i++)
            tile->labels[i] = bins[i] == MISSING_BIN;
    }
}

// The columns that this turn's tree may look at.
static int list_columns(const Patterns *patterns, int column_count, int turn, int *listed) {
    const int column = patterns->columns[turn],
              end = (int)min_i64(column + patterns->radius + 1, column_count);
    int count = 0;
    for (int c = (int)max_i64(column - patterns->radius, 0); c < end; c++)
        if (patterns->turns[c] < turn)
            listed[count++] = c;
    return count;
}

// Local. Grows the trees of this rank's turns.
static Status grow_own_trees(Comm comm, const BinnedPair *pair, Patterns *patterns) {
    SCOPED_ARENA(scratch);
    const BinnedColumns columns = {pair->column_count,
                                   ARENA_ARRAY(&scratch, BinnedColumn, pair->column_count)};
    const BinnedRows rows =
        binned_rows_of_sample(columns, pair->test.bins, pair->test.rows, &scratch);
    double *n_log_n = ARENA_ARRAY(&scratch, double, pair->test.rows + 1);
    int *listed = ARENA_ARRAY(&scratch, int, columns.count);
    TRY(arena_status(&scratch));
    for (int c = 0; c < columns.count; c++)
        columns.of[c].mapper = pair->mappers[c];
    for (int n = 1; n <= pair->test.rows; n++)
        n_log_n[n] = n * log(n);
    Descent descent;
    Grower *grower;
    TRY(descent_create(&rows, &counting, &scratch, &descent));
    TRY(grower_create(&descent, tree_shape(pair, patterns->radius, n_log_n), &scratch, &grower));
    for (int turn = comm.rank; turn < patterns->count; turn += comm.size) {
        Leaf *tree = patterns->trees[turn].leaves;
        const int count = list_columns(patterns, columns.count, turn, listed);
        tree[0] = (Leaf){.parent = -1};
        label_holes(&rows, patterns->columns[turn]);
        if (count > 0)
            grow_tree_on(grower, listed, count, tree);
    }
    return STATUS_OK;
}

Status pattern_trees_grow(Comm comm, const BinnedPair *pair, Patterns *patterns) {
    TRY(comm_agree(comm,
                   comm.rank < patterns->count ? grow_own_trees(comm, pair, patterns) : STATUS_OK));
    comm_reduce_all(comm, patterns->trees, patterns->count * (int64_t)sizeof(PatternTree),
                    MPI_UINT8_T, MPI_BOR);
    return STATUS_OK;
}
