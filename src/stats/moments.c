#include "stats/moments.h"

#include "base/isa.h"
#include "stats/fixed_sum.h"

enum { BLOCK_ROWS = 256 };

double weights_unit(Comm comm, const double *weights, int64_t count) {
    const double largest = comm_largest(comm, weights, count);
    return largest > 0 ? ldexp(1, -(int)clip(ilogb(largest), -1000, 1000)) : 1;
}

WeightTotals weights_total(Comm comm, RowRange rows, const double *weights) {
    // A rank without rows may have no array.
    if (!comm_any(comm, weights != NULL))
        return (WeightTotals){1, (double)rows.total};
    const double scale = 64 * weights_unit(comm, weights, rows.count);
    double parts[6] = {0}, terms[2][BLOCK_ROWS];
    FixedSums sums = {.count = 2, .values = parts, .remainders = parts + 4};
    for (int64_t first = 0; weights && first < rows.count; first += BLOCK_ROWS) {
        const int count = (int)min_i64(BLOCK_ROWS, rows.count - first);
        for (int i = 0; i < count; i++)
            terms[1][i] = square(terms[0][i] = scale * weights[first + i]);
        for (int k = 0; k < 2; k++)
            fixed_sums_add_all(&sums, k, terms[k], count);
        fixed_sums_carry(&sums, count);
    }
    fixed_sums_finish(comm, &sums);
    return (WeightTotals){parts[0] / (double)rows.total / scale,
                          effective_size(parts[0], parts[1])};
}

double effective_under(Comm comm, const RowMatrix *matrix, const double *weights) {
    if (!matrix->counted_rows)
        return weights_total(comm, matrix->rows, weights).effective_rows;
    if (!comm_any(comm, weights != matrix->weights))
        return (double)matrix->counted_rows;
    const double unit = weights_unit(comm, weights, matrix->rows.count);
    ExactSum sums[2] = {0};
    for (int64_t i = 0; i < matrix->rows.count; i++) {
        exact_sum_add(&sums[0], unit * weights[i]);
        exact_sum_add(&sums[1], square(unit * weights[i]) / fmax(row_units(matrix, i), 1));
    }
    comm_sum_exact(comm, sums, 2);
    return effective_size(exact_sum_value(&sums[0]), exact_sum_value(&sums[1]));
}

// The first pass finds each feature's range, which sets the scale of its sums in the second.
typedef struct {
    const RowMatrix *matrix;
    const double *weights;
    double weight_scale;
    float *range;             // [−min by feature, max by feature]
    double *origins, *scales; // bring a feature within ±1
    FixedSums sums;           // the fields of MomentSums, each by feature
} Passes;

ISA_BODY void widen_range(const Passes *p, int64_t first, int64_t end) {
    const int width = p->matrix->width;
    const float *restrict row = matrix_rows(p->matrix, first, end - first);
    float *restrict range = p->range;
    for (int64_t i = first; i < end; i++, row += width) {
        if (p->weights && !(p->weights[i] > 0))
            continue;
#pragma omp simd
        for (int k = 0; k < width; k++) {
            range[k] = -row[k] > range[k] ? -row[k] : range[k];
            range[width + k] = row[k] > range[width + k] ? row[k] : range[width + k];
        }
    }
}

ISA_BODY void add_rows(const Passes *p, int64_t first, int64_t end) {
    const int64_t width = p->matrix->width;
    const float *restrict row = matrix_rows(p->matrix, first, end - first);
    const double *origins = p->origins, *scales = p->scales;
    const FixedSums sums = p->sums;
    for (int64_t i = first; i < end; i++, row += width) {
        const double weight = p->weight_scale * (p->weights ? p->weights[i] : 1);
        if (!(weight > 0))
            continue;
#pragma omp simd
        for (int64_t k = 0; k < width; k++) {
            const double cell = (row[k] - origins[k]) * scales[k], x = isnan(cell) ? 0 : cell;
            fixed_sums_add(sums, k, isnan(cell) ? 0 : weight);
            fixed_sums_add(sums, width + k, weight * x);
            fixed_sums_add(sums, 2 * width + k, weight * x * x);
        }
    }
}

ISA_VARIANTS(widen_range, (const Passes *p, int64_t first, int64_t end), (p, first, end))
ISA_VARIANTS(add_rows, (const Passes *p, int64_t first, int64_t end), (p, first, end))

static void pass_over_rows(Passes *p, void (*take)(const Passes *, int64_t, int64_t)) {
    const int64_t rows = p->matrix->rows.count;
    for (int64_t first = 0; first < rows; first += BLOCK_ROWS) {
        take(p, first, min_i64(first + BLOCK_ROWS, rows));
        fixed_sums_carry(&p->sums, BLOCK_ROWS);
    }
}

Status feature_moments(Comm comm, const RowMatrix *matrix, const double *weights,
                       FeatureMoments *moments) {
    const int64_t width = matrix->width;
    SCOPED_ARENA(scratch);
    Passes p = {.matrix = matrix,
                .weights = weights,
                .weight_scale =
                    FIXED_MAX_TERM / 2 * weights_unit(comm, weights, matrix->rows.count),
                .range = ARENA_ARRAY(&scratch, float, 2 * width),
                .origins = ARENA_ARRAY(&scratch, double, width),
                .scales = ARENA_ARRAY(&scratch, double, width),
                .sums = fixed_sums_alloc(&scratch, 3 * width, true)};
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t k = 0; k < 2 * width; k++)
        p.range[k] = -INFINITY;
    pass_over_rows(&p, ISA_VARIANT(isa_chosen(), widen_range));
    comm_reduce_all(comm, p.range, 2 * width, MPI_FLOAT, MPI_MAX);
    for (int64_t k = 0; k < width; k++) {
        // Adding zero hides which sign of zero a rank met first.
        const double min = -p.range[k] + 0.0, max = p.range[width + k] + 0.0;
        moments[k] = (FeatureMoments){.min = min, .max = max};
        p.origins[k] = clip(0, min, max);
        p.scales[k] = min < max ? ldexp(0.5, -ilogb(max - min)) : 1;
    }
    pass_over_rows(&p, ISA_VARIANT(isa_chosen(), add_rows));
    fixed_sums_finish(comm, &p.sums);
    for (int64_t k = 0; k < width; k++) {
        const double *totals = p.sums.values + k;
        const MomentSums sums = {totals[0], totals[width], totals[2 * width]};
        moments[k].mean = p.origins[k] + moments_mean(sums) / p.scales[k];
        moments[k].deviation = sums.weight > 0 ? sqrt(moments_variance(sums)) / p.scales[k] : 0;
    }
    return STATUS_OK;
}
