#include "judge/diagnostics.h"

#include "base/order.h"
#include "comm/matrix.h"
#include "comm/rows.h"
#include "mmd/neighbours.h"

#include <math.h>

enum { SAMPLE_ROWS = 512 };

static bool is_outside(float value, float low, float high) {
    return (value < low) | (value > high);
}

// Counts this rank's rows that leave the range in each feature, and in each source column.
static void count_outside(const Encoder *encoder, const RowMatrix *test, const float *low,
                          const float *high, int64_t *by_feature, int64_t *by_source) {
    for (int64_t i = 0; i < test->rows.count; i++) {
        const float *row = test->values + i * test->width;
        int outside = 0;
        for (int j = 0; j < test->width; j++) {
            by_feature[j] += is_outside(row[j], low[j], high[j]);
            outside += is_outside(row[j], low[j], high[j]);
        }
        for (int s = 0; s < encoder->source_count && outside > 0; s++) {
            const SourceColumn *source = &encoder->sources[s];
            const int mark = source->indicator;
            bool leaves = mark >= 0 && is_outside(row[mark], low[mark], high[mark]);
            for (int j = source->first_feature; j < source->first_feature + source->feature_count;
                 j++)
                leaves |= is_outside(row[j], low[j], high[j]);
            by_source[s] += leaves;
        }
    }
}

static Status find_worst_range(Comm comm, const Encoder *encoder, const RowMatrix *train,
                               const RowMatrix *test, Support *support) {
    const int64_t width = train->width, counts = width + encoder->source_count;
    SCOPED_ARENA(scratch);
    float *low = ARENA_ARRAY(&scratch, float, width), *high = ARENA_ARRAY(&scratch, float, width);
    int64_t *by_feature = ARENA_ARRAY(&scratch, int64_t, counts);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t j = 0; j < width; j++) {
        low[j] = INFINITY;
        high[j] = -INFINITY;
    }
    widen_to_columns(comm, train, low, high);
    int64_t *by_source = by_feature + width;
    count_outside(encoder, test, low, high, by_feature, by_source);
    comm_reduce_all(comm, by_feature, counts, MPI_INT64_T, MPI_SUM);

    int64_t max = 0;
    for (int j = 0; j < width; j++) {
        const int64_t rows = by_source[encoder->features[j].source];
        // An indicator comes last, and explains a tie better.
        if (rows > max || (rows == max && by_feature[j] >= by_feature[support->feature]))
            max = rows, support->feature = j;
    }
    support->share_outside = (double)max / (double)test->rows.total;
    return STATUS_OK;
}

// A test row is remote when it is further from the training rows than 99% of those are from each
// other, and twice as far as from the other test rows. Without a shift, that is under 1% of them.
static double share_remote(Neighbours neighbours, double sigma, Points train, Points test) {
    double among_train[SAMPLE_ROWS], among_test[SAMPLE_ROWS], to_train[SAMPLE_ROWS];
    for (int i = 0; i < SAMPLE_ROWS; i++)
        among_train[i] = among_test[i] = to_train[i] = INFINITY;
    neighbours_find(neighbours, train, train, among_train);
    neighbours_find(neighbours, test, test, among_test);
    neighbours_find(neighbours, test, train, to_train);
    const int count = (int)train.count;
    const double unusual =
        fmax(select_value(among_train, count, count * 99 / 100), 2e-4 * square(sigma));
    int remote = 0;
    for (int i = 0; i < test.count; i++)
        remote += to_train[i] > unusual && to_train[i] > 4 * among_test[i];
    return remote / (double)test.count;
}

Status support_measure(Comm comm, const Bandwidths *bandwidths, const Encoder *encoder,
                       const RowMatrix *train, const RowMatrix *test, uint64_t seed,
                       Support *support) {
    *support = (Support){0};
    TRY(find_worst_range(comm, encoder, train, test, support));
    const int count = (int)min_i64(SAMPLE_ROWS, min_i64(train->rows.total, test->rows.total));
    double widest = 0;
    for (int i = 0; i < bandwidths->count; i++)
        widest = fmax(widest, bandwidths->sigma[i]);
    SCOPED_ARENA(scratch);
    const Neighbours neighbours = neighbours_create(&scratch, train->width, (int64_t)count * count);
    float *x = ARENA_ARRAY(&scratch, float, (int64_t)count * train->width);
    float *y = ARENA_ARRAY(&scratch, float, (int64_t)count * train->width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const RandomKey key = random_key(seed, "support");
    TRY(rows_gather_sample(comm, row_source_of(train), key, count, x));
    TRY(rows_gather_sample(comm, row_source_of(test), key, count, y));
    support->share_remote =
        share_remote(neighbours, widest, (Points){x, count}, (Points){y, count});
    return STATUS_OK;
}

// Without a shift, about 2/n of the test rows fall outside the range of n training rows, and the
// worst of many columns has several times that.
double support_limit(double n_train, double n_test) {
    return fmin(0.05 + 10 / fmin(n_train, n_test), 0.9);
}
