#include "mmd/statistic.h"

#include <math.h>
#include <string.h>

// Enough to repay packing the panel for each piece.
enum { PIECE_ROWS = 4096 };

typedef struct {
    Kernel *kernel;
    Piece panel;
    double *row_sums;
} Summer;

static void set_panel(void *context, Piece panel) {
    ((Summer *)context)->panel = panel;
}

static void add_pairs(void *context, Piece own, double factor, double *sums) {
    const Summer *summer = context;
    const Points panel = summer->panel.points;
    const float *weights = summer->panel.tags;
    memset(summer->row_sums, 0, panel.count * sizeof *summer->row_sums);
    kernel_sums(summer->kernel, panel, own.points, own.tags, summer->row_sums);
    for (int64_t i = 0; i < panel.count; i++)
        sums[0] += factor * weights[i] * summer->row_sums[i];
}

Mass mmd_narrow_weights(Comm comm, RowRange rows, const double *weights, float *narrow) {
    const double largest = comm_largest(comm, weights, rows.count);
    double sums[2] = {0};
    for (int64_t i = 0; i < rows.count; i++) {
        narrow[i] = weights ? (float)(weights[i] / largest) : 1;
        sums[0] += narrow[i];
        sums[1] += square(narrow[i]);
    }
    comm_reduce_all(comm, sums, 2, MPI_DOUBLE, MPI_SUM);
    return (Mass){sums[0], sums[1]};
}

Mass mmd_side_weights(Comm comm, const RowMatrix *side, const double *fitted, float *narrow) {
    Mass mass = mmd_narrow_weights(comm, side->rows, fitted ? fitted : side->weights, narrow);
    if (!side->counted_rows)
        return mass;
    // The copies of a counted row share its weight, and only each copy's pair with itself is left
    // out.
    const double mean_copies = (double)side->counted_rows / (double)side->rows.total;
    double squares = 0;
    for (int64_t i = 0; i < side->rows.count; i++)
        squares += square(narrow[i]) / fmax(side->weights[i] * mean_copies, 1);
    mass.sum_of_squares = comm_sum(comm, squares);
    return mass;
}

static bool hold_the_same_rows(Comm comm, const TablePair *tables, const float *train_weights,
                               const float *test_weights) {
    const RowMatrix *train = tables->train, *test = tables->test;
    bool differ = train->rows.total != test->rows.total;
    for (int64_t i = 0; i < train->rows.count && !differ; i++)
        differ = train_weights[i] != test_weights[i] ||
                 memcmp(matrix_rows(train, i, 1), matrix_rows(test, i, 1),
                        sizeof(float) * train->width) != 0;
    return !comm_any(comm, differ);
}

MmdEstimate mmd_from_sums(const double sums[PAIR_KINDS], const double diagonals[2],
                          const Mass masses[2]) {
    const double across = sums[PAIRS_ACROSS] / (masses[0].sum * masses[1].sum);
    MmdEstimate estimate = {0};
    for (int side = 0; side < 2; side++) {
        const double pairs = square(masses[side].sum), others = pairs - masses[side].sum_of_squares;
        estimate.biased += sums[side] / pairs - across;
        // Beyond this, the diagonal's rounding error would be all that is left.
        estimate.unbiased +=
            others > 1e-3 * pairs ? (sums[side] - diagonals[side]) / others - across : NAN;
    }
    estimate.biased = fmax(estimate.biased, 0);
    return estimate;
}

Status mmd_exact(Job *job, Stage stage, const TablePair *tables, const double *weights,
                 MmdEstimate *estimate) {
    const RowMatrix *train = tables->train, *test = tables->test;
    SCOPED_ARENA(scratch);
    float *train_weights = ARENA_ARRAY(&scratch, float, train->rows.count);
    float *test_weights = ARENA_ARRAY(&scratch, float, test->rows.count);
    Summer summer = {.kernel = kernel_create(&scratch, &tables->bandwidths, train->width),
                     .row_sums = ARENA_ARRAY(&scratch, double, pairs_panel_rows(tables))};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    const Mass masses[] = {mmd_side_weights(job->comm, train, weights, train_weights),
                           mmd_side_weights(job->comm, test, NULL, test_weights)};
    // Then one sum serves for all three, and their difference is exactly 0.
    const bool is_same = masses[0].sum == masses[1].sum &&
                         hold_the_same_rows(job->comm, tables, train_weights, test_weights);
    const PairVisitor visitor = {.tag_bytes = sizeof(float),
                                 .train_tags = train_weights,
                                 .test_tags = test_weights,
                                 .sum_count = 1,
                                 .max_own_rows = pairs_rows_that_fit(train->width, PIECE_ROWS),
                                 .skips = {[PAIRS_IN_TEST] = is_same, [PAIRS_ACROSS] = is_same},
                                 .context = &summer,
                                 .set_panel = set_panel,
                                 .add = add_pairs};
    double sums[PAIR_KINDS];
    TRY(pairs_walk(job, stage, tables, &visitor, sums));
    if (is_same)
        sums[PAIRS_IN_TEST] = sums[PAIRS_ACROSS] = sums[PAIRS_IN_TRAIN];
    const double peak = tables->bandwidths.count;
    const double diagonals[] = {peak * masses[0].sum_of_squares, peak * masses[1].sum_of_squares};
    *estimate = mmd_from_sums(sums, diagonals, masses);
    return STATUS_OK;
}
