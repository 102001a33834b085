// The sums are exact, so they are the same on any number of ranks.
#include "encode/weighted_moments.h"

enum { WEIGHT, OFFSET, SQUARE, SUMS };

// Of the cells that have weight. Ranks pool these by their maximum.
typedef struct {
    double minus_low, high, has_third_value;
} Extent;

static void add_cell(double value, double weight, double pivot, ExactSum *sums, Extent *extent) {
    exact_sum_add(&sums[WEIGHT], weight);
    exact_sum_add(&sums[OFFSET], weight * (value - pivot));
    exact_sum_add(&sums[SQUARE], weight * square(value - pivot));
    if (-extent->minus_low < extent->high && value != -extent->minus_low && value != extent->high)
        extent->has_third_value = 1;
    extent->minus_low = -value > extent->minus_low ? -value : extent->minus_low;
    extent->high = value > extent->high ? value : extent->high;
}

static void pool_extents(Comm comm, int width, const Extent *own, Extent *all) {
    const int64_t length = width * (int64_t)(sizeof *all / sizeof(double));
    comm_reduce_all(comm, memcpy(all, own, width * sizeof *all), length, MPI_DOUBLE, MPI_MAX);
    for (int c = 0; c < width; c++) {
        const double low = -all[c].minus_low, ends[] = {-own[c].minus_low, own[c].high};
        for (int i = 0; i < 2; i++)
            if (ends[i] > low && ends[i] < all[c].high)
                all[c].has_third_value = 1;
    }
    comm_reduce_all(comm, all, length, MPI_DOUBLE, MPI_MAX);
}

static void replace(const ExactSum *sums, Extent extent, double copies, Moments *m) {
    const double weight = exact_sum_value(&sums[WEIGHT]);
    if (weight == 0) {
        *m = (Moments){0};
        return;
    }
    const double shift = exact_sum_value(&sums[OFFSET]) / weight;
    const double variance = exact_sum_value(&sums[SQUARE]) / weight - square(shift);
    m->count = max_i64(llrint(weight * copies), 1);
    // Adding zero hides which sign of zero a rank met first.
    m->low = -extent.minus_low + 0.0, m->high = extent.high + 0.0;
    m->mean = clip(m->mean + shift, m->low, m->high);
    m->squares = m->low < m->high ? fmax(variance, 0) * (double)m->count : 0;
    m->has_third_value = extent.has_third_value > 0;
}

Status weigh_moments(const Job *job, Scan *scan, const Cleaning *cleanings,
                     const RowWeights *weights, Moments *moments) {
    const int width = scan->as_numbers.count;
    const RowRange rows = scan->table->rows;
    SCOPED_ARENA(scratch);
    ExactSum *sums = ARENA_ARRAY(&scratch, ExactSum, (int64_t)SUMS * width);
    Extent *own = ARENA_ARRAY(&scratch, Extent, width), *all = ARENA_ARRAY(&scratch, Extent, width);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int c = 0; c < width; c++)
        own[c] = (Extent){.minus_low = -INFINITY, .high = -INFINITY};
    while (scan_next(scan)) {
        clean_chunk(cleanings, scan);
        for (int row = 0; row < scan->count; row++) {
            const double weight = weights->values[scan->first - rows.first + row];
            const double *cells = scan->numbers + (int64_t)row * width;
            for (int c = 0; c < width && weight > 0; c++)
                if (!isnan(cells[c]) && isfinite(moments[c].squares))
                    add_cell(cells[c], weight, moments[c].mean, sums + c * SUMS, &own[c]);
        }
        job_progress(job, (double)(scan->first - rows.first) / (double)rows.count);
    }
    TRY(scan_status(scan));
    comm_sum_exact(job->comm, sums, (int64_t)SUMS * width);
    pool_extents(job->comm, width, own, all);
    const double copies =
        weights->counted_rows ? (double)weights->counted_rows / (double)rows.total : 1;
    for (int c = 0; c < width; c++)
        if (isfinite(moments[c].squares))
            replace(sums + c * SUMS, all[c], copies, &moments[c]);
    return STATUS_OK;
}
