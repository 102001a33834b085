#include "estimate/regressors.h"

#include "mmd/landmarks.h"
#include "stats/moments.h"

#include <stdlib.h>
#include <string.h>

// What is left out stays in the residuals, which widens the intervals.
enum { MAX_PLAIN = 600, MAX_FROM_KERNEL = 400 };

// A term's prior variance, as a multiple of a plain feature's, is kept within these.
static const double MIN_VARIANCE = 0.01, MAX_VARIANCE = 25;

// The Gaussian features' variances add up to less than 1.
static const float GAUSSIAN_VARIANCE = 5;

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

// The kernel's own plain features are clipped copies of those above.
static Status add_kernel(const LearnedKernel *kernel, Arena *arena, Regressors *regressors) {
    const KernelOutline *outline = kernel->outline;
    Term *terms = ARENA_ARRAY(arena, Term, outline->term_count);
    Tile *tile = tile_create(arena, kernel);
    TRY(arena_status(arena));
    double plain_variance = 1;
    int count = 0, room = MAX_FROM_KERNEL;
    for (const Term *term = outline->terms; term < outline->terms + outline->term_count; term++) {
        const int size = term_size(kernel, term);
        if (term->kind == TERM_PLAIN) {
            plain_variance = term->variance;
        } else if (size <= room) {
            terms[count++] = *term;
            room -= size;
        }
    }
    Design *design = &regressors->design;
    TRY(design_create(arena, kernel, tile, terms, count, design));
    for (int g = 0; g < count; g++)
        for (int k = 0; k < design->layouts[g].size; k++)
            regressors->scales[regressors->count++] =
                sqrt(clip(terms[g].variance / plain_variance, MIN_VARIANCE, MAX_VARIANCE));
    regressors->block = arena_alloc(arena, TILE_ROWS, design->size * sizeof(float));
    return arena_status(arena);
}

Status regressors_create(Comm comm, const RowMatrix *rows, const double *target_means,
                         const LearnedKernel *kernel, Arena *arena, Regressors *regressors) {
    *regressors = (Regressors){.features = ARENA_ARRAY(arena, int, rows->width),
                               .origins = ARENA_ARRAY(arena, double, MAX_PLAIN),
                               .scales = ARENA_ARRAY(arena, double, MAX_PLAIN + MAX_FROM_KERNEL),
                               .width = rows->width};
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(choose_plain(comm, rows, target_means, regressors));
    return kernel ? comm_agree(comm, add_kernel(kernel, arena, regressors)) : STATUS_OK;
}

int regressors_max_count(int width) {
    return (int)min_i64(width, MAX_PLAIN) + MAX_FROM_KERNEL;
}

int regressors_load(const Regressors *regressors, LearnedRows rows, int64_t first, double *out) {
    const Design *design = &regressors->design;
    const int plain_count = regressors->plain_count;
    const int count = design->tile ? tile_load(design->tile, rows, first)
                                   : (int)min_i64(TILE_ROWS, rows.count - first);
    if (design->tile)
        design_features(design, count, regressors->block, design->size);
    const float *row = learned_features(rows, regressors->width, first, count);
    for (int64_t i = 0; i < count; i++, row += regressors->width, out += regressors->count) {
        for (int j = 0; j < plain_count; j++) {
            const double value = row[regressors->features[j]] - regressors->origins[j];
            out[j] = isnan(value) ? 0 : regressors->scales[j] * value;
        }
        // The design's first feature is the constant.
        for (int j = plain_count; j < regressors->count; j++)
            out[j] =
                regressors->scales[j] * regressors->block[i * design->size + 1 + j - plain_count];
    }
    return count;
}

Status regressors_gaussian_kernel(Comm comm, const RowMatrix *train, const RowMatrix *test,
                                  const Bandwidths *bandwidths, uint64_t seed, Arena *arena,
                                  LearnedKernel *kernel) {
    *kernel = learned_kernel_alloc(arena, train->width, train->code_width, bandwidths);
    TRY(comm_agree(comm, arena_status(arena)));
    SCOPED_ARENA(scratch);
    Landmarks landmarks;
    TRY(landmarks_choose(comm, train, test, bandwidths, LEARNED_LANDMARKS, seed, &scratch,
                         &landmarks));
    memcpy(kernel->landmarks, landmarks.points, sizeof(float) * landmarks.count * train->width);
    KernelOutline *outline = kernel->outline;
    outline->landmark_count = landmarks.count;
    outline->terms[outline->term_count++] =
        (Term){.kind = TERM_GAUSSIAN, .variance = GAUSSIAN_VARIANCE};
    return STATUS_OK;
}
