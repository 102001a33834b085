#include "train/guard/reliance.h"

#include "stats/sample.h"

enum { MAX_ROWS = 512, MIN_ROWS = 32, MAX_CELLS = 1 << 21 };

static double squared_gap(const Target *target, const double *a, const double *b) {
    if (!target_has_classes(target))
        return fmin(square(target_encode(target, *a) - target_encode(target, *b)), 1e30);
    double sum = 0;
    for (int k = 0; k < target->classes.count; k++)
        sum += square(a[k] - b[k]);
    return sum;
}

// This rank's rows of a sample, once for each change: none, each listed column, and all columns.
static void fill_changes(const float *sample, RowRange own, int64_t width, const int *columns,
                         int count, float *cells) {
    for (int change = -1; change <= count; change++) {
        for (int64_t i = own.first; i < own.first + own.count; i++, cells += width) {
            const float *row = sample + i * width, *other = sample + (i + 1) % own.total * width;
            memcpy(cells, change < count ? row : other, width * sizeof *cells);
            if (change >= 0 && change < count)
                cells[columns[change]] = other[columns[change]];
        }
    }
}

static int64_t most_rows(int64_t width, int64_t changes) {
    return (int64_t)clip(MAX_CELLS / (double)(width * changes), MIN_ROWS, MAX_ROWS);
}

double reliance_bytes(int width, int count, int ranks) {
    const int64_t changes = min_i64(count, width) + 2;
    return 4.0 * width * (double)most_rows(width, changes) * (1 + (double)changes / ranks);
}

Status reliance_measure(const Job *job, const Model *model, const RowMatrix *rows, RandomKey key,
                        const int *columns, int count, double *shares) {
    const Comm comm = job->comm;
    const int64_t width = rows->width, changes = count + 2;
    const int size = (int)min_i64(rows->rows.total, most_rows(width, changes));
    const RowRange own = range_of_rank(comm, size);
    SCOPED_ARENA(scratch);
    float *sample = ARENA_ARRAY(&scratch, float, (size * width));
    const RowMatrix changed = {.rows.count = own.count * changes,
                               .width = (int)width,
                               .values =
                                   ARENA_ARRAY(&scratch, float, (own.count * changes * width))};
    ExactSum *sums = ARENA_ARRAY(&scratch, ExactSum, count + 1);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(uniform_sample(comm, row_source_of(rows), key, size, sample));
    fill_changes(sample, own, width, columns, count, changed.values);
    double *predictions;
    TRY(model_predict(job, model, &changed, &scratch, &predictions));
    const int64_t outputs = target_prediction_width(&model->target);
    for (int change = 0; change <= count; change++)
        for (int64_t i = 0; i < own.count; i++)
            exact_sum_add(&sums[change],
                          squared_gap(&model->target, predictions + i * outputs,
                                      predictions + ((change + 1) * own.count + i) * outputs));
    comm_sum_exact(comm, sums, count + 1);
    const double whole = exact_sum_value(&sums[count]);
    for (int k = 0; k < count; k++)
        shares[columns[k]] = whole > 0 ? fmin(exact_sum_value(&sums[k]) / whole, 1) : 0;
    return STATUS_OK;
}
