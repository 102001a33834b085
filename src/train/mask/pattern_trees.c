// Grows a tree for each column that may be hidden, which tells the test rows that lack it from
// those that have it. A split must beat what the best of so many candidates gains by chance.
#include "train/mask/pattern.h"

#include "train/mask/pattern_tuning.h"

typedef struct {
    int rows, missing;
} MissingCount;

typedef struct {
    double gain; // in log likelihood, beyond its price
    int column;
    uint32_t left_bins;
} Split;

typedef struct {
    const BinnedPair *pair;
    const Patterns *patterns;
    int turn;
    int *rows;             // a node's rows are consecutive
    const double *n_log_n; // for every count
} Grower;

static double log_likelihood(const Grower *grower, MissingCount tally) {
    return grower->n_log_n[tally.missing] + grower->n_log_n[tally.rows - tally.missing] -
           grower->n_log_n[tally.rows];
}

// Tries each way to cut a list of bins in two.
static void try_cuts(const Grower *grower, const MissingCount *tallies, const int *order, int count,
                     MissingCount all, Split priced, Split *best) {
    MissingCount left = {0};
    for (int k = 0; k + 1 < count; k++) {
        left.rows += tallies[order[k]].rows;
        left.missing += tallies[order[k]].missing;
        priced.left_bins |= 1U << order[k];
        const MissingCount right = {.rows = all.rows - left.rows,
                                    .missing = all.missing - left.missing};
        if (left.rows < MIN_LEAF_ROWS || right.rows < MIN_LEAF_ROWS)
            continue;
        const double gain = priced.gain + log_likelihood(grower, left) +
                            log_likelihood(grower, right) - log_likelihood(grower, all);
        if (gain > best->gain)
            *best = (Split){.gain = gain, .column = priced.column, .left_bins = priced.left_bins};
    }
}

static int order_by_rate(const MissingCount *tallies, int *order) {
    int count = 0;
    for (int bin = 0; bin < BIN_COUNT; bin++) {
        if (tallies[bin].rows == 0)
            continue;
        int at = count++;
        for (; at > 0 && tallies[order[at - 1]].missing * tallies[bin].rows >
                             tallies[bin].missing * tallies[order[at - 1]].rows;
             at--)
            order[at] = order[at - 1];
        order[at] = bin;
    }
    return count;
}

static void try_column(const Grower *grower, int column, const int *rows, MissingCount all,
                       Split *best) {
    const BinnedPair *pair = grower->pair;
    const uint8_t *bins = binned_column(pair->test, column);
    MissingCount tallies[BIN_COUNT] = {0};
    for (int i = 0; i < all.missing; i++)
        tallies[bins[rows[i]]].missing++;
    for (int i = all.missing; i < all.rows; i++)
        tallies[bins[rows[i]]].rows++;
    for (int bin = 0; bin < BIN_COUNT; bin++)
        tallies[bin].rows += tallies[bin].missing;
    const double price = log(pair->column_count) + split_price;
    int order[BIN_COUNT + 1];
    if (pair->mappers[column].is_category) {
        const int count = order_by_rate(tallies, order);
        try_cuts(grower, tallies, order, count, all,
                 (Split){.gain = -price - level_price * count, .column = column}, best);
        return;
    }
    // Missing cells may go to either side.
    for (int k = 0; k <= BIN_COUNT; k++)
        order[k] = (k + MISSING_BIN) % BIN_COUNT;
    for (int start = tallies[MISSING_BIN].rows == 0; start < 2; start++)
        try_cuts(grower, tallies, order + start, BIN_COUNT, all,
                 (Split){.gain = -price - cut_price, .column = column}, best);
}

// Moves the rows whose bin is among `bins` to the front, and counts them.
static int move_to_front(const uint8_t *column, uint32_t bins, int *rows, int count) {
    int front = 0;
    for (int i = 0; i < count; i++) {
        const int row = rows[i];
        if (bins >> column[row] & 1) {
            rows[i] = rows[front];
            rows[front++] = row;
        }
    }
    return front;
}

static Split examine(const Grower *grower, int *rows, int count, PatternNode *node) {
    const BinnedPair *pair = grower->pair;
    const int column = grower->patterns->columns[grower->turn], radius = grower->patterns->radius;
    const uint8_t *own = binned_column(pair->test, column);
    const MissingCount all = {.rows = count,
                              .missing = move_to_front(own, 1U << MISSING_BIN, rows, count)};
    *node = (PatternNode){.rows = all.rows, .missing = all.missing};
    Split best = {0};
    const int end = (int)min_i64(column + radius + 1, pair->column_count);
    for (int c = (int)max_i64(column - radius, 0);
         c < end && 0 < all.missing && all.missing < all.rows; c++)
        if (grower->patterns->turns[c] < grower->turn)
            try_column(grower, c, rows, all, &best);
    return best;
}

// The leaf with the most to gain splits first.
static void grow(const Grower *grower, PatternNode *nodes) {
    const BinnedRows test = grower->pair->test;
    Split splits[MAX_PATTERN_NODES];
    int *rows[MAX_PATTERN_NODES] = {grower->rows};
    splits[0] = examine(grower, rows[0], test.rows, &nodes[0]);
    for (int count = 1; count < MAX_PATTERN_NODES; count += 2) {
        int at = 0;
        for (int k = 1; k < count; k++)
            at = splits[k].gain > splits[at].gain ? k : at;
        if (splits[at].gain == 0)
            return;
        PatternNode *node = &nodes[at];
        node->column = splits[at].column;
        node->left_bins = splits[at].left_bins;
        node->left = count;
        splits[at].gain = 0;
        const int left =
            move_to_front(binned_column(test, node->column), node->left_bins, rows[at], node->rows);
        rows[count] = rows[at];
        rows[count + 1] = rows[at] + left;
        splits[count] = examine(grower, rows[count], left, &nodes[count]);
        splits[count + 1] = examine(grower, rows[count + 1], node->rows - left, &nodes[count + 1]);
    }
}

Status pattern_trees_grow(Comm comm, const BinnedPair *pair, Patterns *patterns) {
    SCOPED_ARENA(scratch);
    double *n_log_n = ARENA_ARRAY(&scratch, double, pair->test.rows + 1);
    Grower grower = {.pair = pair,
                     .patterns = patterns,
                     .rows = ARENA_ARRAY(&scratch, int, pair->test.rows),
                     .n_log_n = n_log_n};
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int n = 1; n <= pair->test.rows; n++) {
        n_log_n[n] = n * log(n);
        grower.rows[n - 1] = n - 1;
    }
    for (grower.turn = comm.rank; grower.turn < patterns->count; grower.turn += comm.size)
        grow(&grower, patterns->trees[grower.turn].nodes);
    comm_reduce_all(comm, patterns->trees, patterns->count * (int64_t)sizeof(PatternTree),
                    MPI_UINT8_T, MPI_BOR);
    return STATUS_OK;
}
