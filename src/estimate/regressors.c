#include "estimate/regressors.h"

#include "stats/fixed_sum.h"
#include "stats/moments.h"

#include <stdlib.h>

// What is left out stays in the residuals, which widens the intervals.
enum { MAX_PLAIN = 600 };

// A basis feature's prior variance, as a multiple of a plain feature's, is kept within these.
static const double MIN_VARIANCE = 0.01, MAX_VARIANCE = 25;

static int most_shifted_first(const void *left, const void *right) {
    const PlainRegressor *a = left, *b = right;
    const float x = (float)a->shift, y = (float)b->shift;
    return x != y                     ? (x < y) - (x > y)
           : a->feature != b->feature ? a->feature - b->feature
                                      : (a->level > b->level) - (a->level < b->level);
}

// An indicator is scaled as if both its values were common, so that a rare level is shrunk.
static double plain_scale(FeatureMoments m) {
    const bool has_two_values = square(m.deviation) > 0.999 * (m.mean - m.min) * (m.max - m.mean);
    return has_two_values ? 2 / (m.max - m.min) : 1 / m.deviation;
}

static Status find_target_means(Comm comm, const Study *study, int width, double *means) {
    SCOPED_ARENA(scratch);
    FeatureMoments *moments = ARENA_ARRAY(&scratch, FeatureMoments, width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (const Arm *arm = study->arms; arm < study->arms + study->arm_count; arm++) {
        if (arm->target_share == 0)
            continue;
        TRY(feature_moments(comm, arm->rows, arm->rows->weights, moments));
        for (int k = 0; k < width; k++)
            means[k] += arm->target_share * moments[k].mean;
    }
    return STATUS_OK;
}

// Adds factor × its share of these rows to each of `count` levels. Those of coded feature k are
// from starts[k] on, and begin with the missing cells.
static Status add_level_shares(Comm comm, const RowMatrix *rows, const int *starts, double factor,
                               double *shares) {
    const int numbers = rows->width - rows->coded_count, count = starts[rows->coded_count];
    SCOPED_ARENA(scratch);
    double *sums = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const float *codes = matrix_rows(rows, i, 1) + numbers;
        for (int k = 0; k < rows->coded_count; k++)
            if (starts[k] + 1 + (int)codes[k] < starts[k + 1])
                sums[starts[k] + 1 + (int)codes[k]] += fixed_point(row_weight(rows, i));
    }
    comm_reduce_all(comm, sums, count, MPI_DOUBLE, MPI_SUM);
    for (int level = 0; level < count; level++)
        shares[level] += factor * sums[level] / (double)rows->rows.total;
    return STATUS_OK;
}

// An indicator for each level of the coded features that some of the fitted rows have.
static Status list_levels(Comm comm, const Study *study, const RowMatrix *fitted, const int *starts,
                          Regressors *regressors) {
    const int count = starts[fitted->coded_count];
    SCOPED_ARENA(scratch);
    double *own = ARENA_ARRAY(&scratch, double, count),
           *target = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(add_level_shares(comm, fitted, starts, 1, own));
    for (const Arm *arm = study->arms; arm < study->arms + study->arm_count; arm++)
        if (arm->target_share > 0)
            TRY(add_level_shares(comm, arm->rows, starts, arm->target_share, target));
    for (int k = 0; k < fitted->coded_count; k++)
        for (int at = starts[k]; at < starts[k + 1]; at++)
            if (own[at] > 0)
                regressors->plain[regressors->count++] =
                    (PlainRegressor){.feature = fitted->width - fitted->coded_count + k,
                                     .level = (float)(at - starts[k] - 1),
                                     .origin = target[at],
                                     .scale = 2,
                                     .shift = 2 * fabs(own[at] - target[at])};
    return STATUS_OK;
}

static Status choose_plain(Comm comm, const Study *study, const RowMatrix *fitted, Arena *arena,
                           Regressors *regressors) {
    const int numbers = fitted->width - fitted->coded_count;
    SCOPED_ARENA(scratch);
    FeatureMoments *moments = ARENA_ARRAY(&scratch, FeatureMoments, fitted->width);
    double *means = ARENA_ARRAY(&scratch, double, fitted->width);
    int *starts = ARENA_ARRAY(&scratch, int, fitted->coded_count + 1);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(find_target_means(comm, study, fitted->width, means));
    TRY(feature_moments(comm, fitted, fitted->weights, moments));
    for (int k = 0; k < fitted->coded_count; k++)
        starts[k + 1] = starts[k] + (int)moments[numbers + k].max + 2;
    regressors->plain = ARENA_ARRAY(arena, PlainRegressor, numbers + starts[fitted->coded_count]);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int k = 0; k < numbers; k++) {
        if (moments[k].deviation == 0)
            continue;
        const double origin = study->known_means ? study->known_means[k] : means[k],
                     scale = plain_scale(moments[k]);
        regressors->plain[regressors->count++] =
            (PlainRegressor){k, NAN, origin, scale, fabs(moments[k].mean - origin) * scale};
    }
    if (fitted->coded_count > 0)
        TRY(list_levels(comm, study, fitted, starts, regressors));
    if (regressors->count > MAX_PLAIN)
        qsort(regressors->plain, regressors->count, sizeof *regressors->plain, most_shifted_first);
    regressors->count = regressors->plain_count = (int)min_i64(regressors->count, MAX_PLAIN);
    return STATUS_OK;
}

Status regressors_create(Comm comm, const Study *study, Arena *arena, Regressors *regressors) {
    const RowMatrix *fitted = study->arms[!study->arms[0].weights].rows;
    const Basis basis = study->basis;
    *regressors = (Regressors){.scales = ARENA_ARRAY(arena, double, MAX_PLAIN + MAX_BASIS_SIZE + 1),
                               .has_log_odds = study->arms[0].log_odds != NULL,
                               .width = fitted->width,
                               .basis = basis};
    TRY(choose_plain(comm, study, fitted, arena, regressors));
    for (int k = 0; k < basis.size; k++)
        regressors->scales[regressors->count++] =
            sqrt(clip(basis.variances[k], MIN_VARIANCE, MAX_VARIANCE));
    if (regressors->has_log_odds)
        regressors->scales[regressors->count++] = sqrt(MAX_VARIANCE);
    return STATUS_OK;
}

int regressors_max_count(const RowMatrix *rows) {
    return (rows->coded_count > 0 ? MAX_PLAIN : (int)min_i64(rows->width, MAX_PLAIN)) +
           MAX_BASIS_SIZE;
}

void regressors_load(const Regressors *regressors, RowBlock rows, double *out) {
    const Basis *basis = &regressors->basis;
    const int plain_count = regressors->plain_count;
    if (basis->size > 0)
        basis->evaluate(basis->context, rows, out + plain_count, regressors->count);
    const float *row = rows.values;
    for (int i = 0; i < rows.count; i++, row += regressors->width, out += regressors->count) {
        for (int j = 0; j < plain_count; j++) {
            const PlainRegressor *plain = &regressors->plain[j];
            const float cell = row[plain->feature];
            const double value = isnan(plain->level) ? cell : cell == plain->level ? 1 : 0;
            out[j] = isnan(value) ? 0 : plain->scale * (value - plain->origin);
        }
        if (regressors->has_log_odds)
            out[regressors->count - 1] = rows.log_odds[i];
        for (int j = plain_count; j < regressors->count; j++)
            out[j] *= regressors->scales[j];
    }
}
