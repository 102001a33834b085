#include "estimate/regressors.h"

#include "stats/moments.h"

#include <stdlib.h>

// What is left out stays in the residuals, which widens the intervals.
enum { MAX_PLAIN = 600 };

// A basis feature's prior variance, as a multiple of a plain feature's, is kept within these.
static const double MIN_VARIANCE = 0.01, MAX_VARIANCE = 25;

static int most_shifted_first(const void *a, const void *b, void *shifts) {
    const int first = *(const int *)a, second = *(const int *)b;
    const float x = ((const float *)shifts)[first], y = ((const float *)shifts)[second];
    return x != y ? (x < y) - (x > y) : first - second;
}

// An indicator is scaled as if both its values were common, so that a rare level is shrunk.
static double plain_scale(FeatureMoments m) {
    const bool has_two_values = square(m.deviation) > 0.999 * (m.mean - m.min) * (m.max - m.mean);
    return has_two_values ? 2 / (m.max - m.min) : 1 / m.deviation;
}

static Status choose_plain(Comm comm, const RowMatrix *rows, const double *target_means,
                           Regressors *regressors) {
    SCOPED_ARENA(scratch);
    FeatureMoments *moments = ARENA_ARRAY(&scratch, FeatureMoments, rows->width);
    float *shifts = ARENA_ARRAY(&scratch, float, rows->width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(feature_moments(comm, rows, rows->weights, moments));
    int count = 0;
    for (int k = 0; k < rows->width; k++) {
        if (moments[k].deviation == 0)
            continue;
        shifts[k] = (float)(fabs(moments[k].mean - target_means[k]) * plain_scale(moments[k]));
        regressors->features[count++] = k;
    }
    if (count > MAX_PLAIN)
        qsort_r(regressors->features, count, sizeof(int), most_shifted_first, shifts);
    regressors->count = regressors->plain_count = (int)min_i64(count, MAX_PLAIN);
    for (int j = 0; j < regressors->plain_count; j++) {
        regressors->origins[j] = target_means[regressors->features[j]];
        regressors->scales[j] = plain_scale(moments[regressors->features[j]]);
    }
    return STATUS_OK;
}

Status regressors_create(Comm comm, const RowMatrix *rows, const double *target_means, Basis basis,
                         Arena *arena, Regressors *regressors) {
    *regressors = (Regressors){.features = ARENA_ARRAY(arena, int, rows->width),
                               .origins = ARENA_ARRAY(arena, double, MAX_PLAIN),
                               .scales = ARENA_ARRAY(arena, double, MAX_PLAIN + MAX_BASIS_SIZE),
                               .width = rows->width,
                               .basis = basis};
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(choose_plain(comm, rows, target_means, regressors));
    for (int k = 0; k < basis.size; k++)
        regressors->scales[regressors->count++] =
            sqrt(clip(basis.variances[k], MIN_VARIANCE, MAX_VARIANCE));
    return STATUS_OK;
}

int regressors_max_count(int width) {
    return (int)min_i64(width, MAX_PLAIN) + MAX_BASIS_SIZE;
}

void regressors_load(const Regressors *regressors, RowBlock rows, double *out) {
    const Basis *basis = &regressors->basis;
    const int plain_count = regressors->plain_count;
    if (basis->size > 0)
        basis->evaluate(basis->context, rows, out + plain_count, regressors->count);
    const float *row = rows.values;
    for (int i = 0; i < rows.count; i++, row += regressors->width, out += regressors->count) {
        for (int j = 0; j < plain_count; j++) {
            const double value = row[regressors->features[j]] - regressors->origins[j];
            out[j] = isnan(value) ? 0 : regressors->scales[j] * value;
        }
        for (int j = plain_count; j < regressors->count; j++)
            out[j] *= regressors->scales[j];
    }
}
