#include "judge/compare/support.h"

#include "base/order.h"
#include "mmd/neighbours.h"

// Test rows that are remote from a sample of the training table.
typedef struct {
    int count;
    int rows[NEIGHBOUR_ROWS];
    double
        radius[NEIGHBOUR_ROWS]; // squared: the distance within which a training row would be near
} Suspects;

// A test row is remote when it is further from the training rows than 99% of those are from each
// other, and twice as far as from the other test rows.
static void find_suspects(Neighbours neighbours, double min_radius, Points train, Points test,
                          uint32_t *const clusters[2], Suspects *suspects) {
    double among_train[NEIGHBOUR_ROWS], among_test[NEIGHBOUR_ROWS], to_train[NEIGHBOUR_ROWS];
    for (int i = 0; i < NEIGHBOUR_ROWS; i++)
        among_train[i] = among_test[i] = to_train[i] = INFINITY;
    neighbours_find_among(neighbours, train, clusters[0], among_train);
    neighbours_find_among(neighbours, test, clusters[1], among_test);
    neighbours_find(neighbours, test, train, to_train);
    const int count = (int)train.count;
    const double unusual = fmax(select_value(among_train, count, count * 99 / 100), min_radius);
    for (int i = 0; i < test.count; i++) {
        const double radius = fmax(unusual, 4 * among_test[i]);
        if (to_train[i] > radius) {
            suspects->rows[suspects->count] = i;
            suspects->radius[suspects->count++] = radius;
        }
    }
}

static bool has_row_within(const RowMatrix *train, int64_t first, int count, const float *distances,
                           double radius) {
    float nearest = INFINITY;
#pragma omp simd reduction(min : nearest)
    for (int j = 0; j < count; j++)
        nearest = distances[j] < nearest ? distances[j] : nearest;
    for (int j = 0; j < count && nearest <= radius; j++)
        if (distances[j] <= radius && row_weight(train, first + j) > 0)
            return true;
    return false;
}

// The share of the suspects that are remote from the whole training table too, judged on a few of
// them. A suspect leaves the search at its first near row. `rows` has room for those few.
static double confirmed_share(Comm comm, Neighbours neighbours, const RowMatrix *train,
                              const float *test, const Suspects *suspects, float *rows) {
    const int64_t width = train->width;
    const int checked = (int)min_i64(suspects->count, CONFIRMED_ROWS);
    int open[CONFIRMED_ROWS], open_count = checked, is_cleared[NEIGHBOUR_ROWS] = {0};
    for (int k = 0; k < checked; k++) {
        open[k] = k * suspects->count / checked;
        memcpy(rows + k * width, test + suspects->rows[open[k]] * width, width * sizeof *rows);
    }
    for (int64_t first = 0; first < train->rows.count && open_count > 0; first += NEIGHBOUR_ROWS) {
        const int count = (int)min_i64(NEIGHBOUR_ROWS, train->rows.count - first);
        kernel_distances(neighbours.kernel, (Points){rows, open_count},
                         (Points){matrix_rows(train, first, count), count}, neighbours.distances);
        for (int k = open_count - 1; k >= 0; k--) {
            if (!has_row_within(train, first, count, neighbours.distances + k * count,
                                suspects->radius[open[k]]))
                continue;
            is_cleared[open[k]] = true;
            open[k] = open[--open_count];
            memmove(rows + k * width, rows + open_count * width, width * sizeof *rows);
        }
    }
    comm_reduce_all(comm, is_cleared, suspects->count, MPI_INT, MPI_MAX);
    int cleared = 0;
    for (int k = 0; k < suspects->count; k++)
        cleared += is_cleared[k];
    return 1 - cleared / fmax(checked, 1);
}

// Also gives the share that is remote although no column is to blame.
static Status measure_remote(Comm comm, const EncodedPair *pair, double min_radius,
                             const PairSample *wide, const bool *is_unsupported, double *remote,
                             double *only_remote) {
    const RowMatrix *train = pair->train;
    const int count = (int)min_i64(NEIGHBOUR_ROWS, min_i64(wide->train.count, wide->test.count));
    SCOPED_ARENA(scratch);
    const Neighbours neighbours =
        neighbours_create(&scratch, train, (int64_t)count * NEIGHBOUR_ROWS);
    float *rows = ARENA_ARRAY(&scratch, float, ((int64_t)CONFIRMED_ROWS * train->width)), *x, *y;
    PairSample sample;
    TRY(pair_narrow(comm, wide, count, &scratch, &sample));
    TRY(priority_gather(comm, &sample.train, train, &scratch, &x));
    TRY(priority_gather(comm, &sample.test, pair->test, &scratch, &y));
    uint32_t *clusters[2];
    TRY(priority_gather_clusters(comm, &sample.train, train, &scratch, &clusters[0]));
    TRY(priority_gather_clusters(comm, &sample.test, pair->test, &scratch, &clusters[1]));
    Suspects suspects = {0};
    find_suspects(neighbours, min_radius, (Points){x, sample.train.count},
                  (Points){y, sample.test.count}, clusters, &suspects);
    // Ranks on different CPUs could round their way to different lists.
    comm_broadcast(comm, &suspects, sizeof suspects, 0);
    const double confirmed = confirmed_share(comm, neighbours, train, y, &suspects, rows);
    for (const int *row = suspects.rows; row < suspects.rows + suspects.count; row++) {
        const double share = confirmed * sample.test.plain[*row];
        *remote += share;
        *only_remote += is_unsupported[wide->train.count + sample.test.places[*row]] ? 0 : share;
    }
    return STATUS_OK;
}

// The squared distance that the kernel hardly notices, or that rounding could account for.
static double find_min_radius(const Bandwidths *bandwidths, const ColumnShifts *columns) {
    double radius = 0;
    for (int i = 0; i < bandwidths->count; i++)
        radius = fmax(radius, 2e-4 * square(bandwidths->sigma[i]));
    for (int i = 0; i < columns->count; i++)
        radius += square(columns->of[i].unsupported.rounding);
    return radius;
}

// Returns the share that the worst sign of the worst column accounts for.
static double blame_column(const ColumnShifts *columns, Support *support) {
    double worst = 0;
    for (const ColumnShift *column = columns->of; column && column < columns->of + columns->count;
         column++) {
        const Unsupported *found = &column->unsupported;
        const Sign usual = column->source->type == COLUMN_TEXT ? SIGN_LEVEL : SIGN_RANGE;
        Sign sign = usual;
        for (Sign other = 0; other < SIGN_COUNT; other++)
            sign = found->by[other] > found->by[sign] ? other : sign;
        support->share_outside = fmax(support->share_outside, fmin(found->outside, 1));
        if (fmax(found->by[sign], found->outside) > worst) {
            worst = fmax(found->by[sign], found->outside);
            support->column = column->source;
            support->sign = sign;
        }
    }
    return worst;
}

Status support_measure(Comm comm, const EncodedPair *pair, const Bandwidths *bandwidths,
                       const PairSample *sample, const ColumnShifts *columns,
                       const bool *is_unsupported, Support *support) {
    *support = (Support){0};
    const double worst_column = blame_column(columns, support);
    double by_columns = 0, only_remote = 0;
    for (int i = 0; i < sample->test.count; i++)
        by_columns += is_unsupported[sample->train.count + i] ? sample->test.plain[i] : 0;
    TRY(measure_remote(comm, pair, find_min_radius(bandwidths, columns), sample, is_unsupported,
                       &support->share_remote, &only_remote));
    if (only_remote > worst_column)
        support->column = NULL;
    support->share_remote = fmin(support->share_remote, 1);
    const double by_any = by_columns + (only_remote > REMOTE_BY_CHANCE ? only_remote : 0);
    support->share_unsupported = fmin(fmax(by_any, worst_column), 1);
    return STATUS_OK;
}
