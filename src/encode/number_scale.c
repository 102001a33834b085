#include "encode/number_scale.h"

#include "base/order.h"

#include <float.h>

// Tukey's fences, twice: far out from the middle of the sample, which passes over a fill value that
// is common, and then close to nearly all of what is left. The second lies ten deviations out in a
// normal column. These leave the long tails of the shift suite's tables nearly alone.
static const struct { double tail, ranges; } FENCES[] = {{0.2, 1000}, {0.005, 1.5}};

// Values past the fences are wild once they multiply the deviation by this.
static const double WILD_INFLATION = 3;

static const double KNEE_DEVIATIONS = 0.25;

float cell_of_number(const NumberScale *scale, double value) {
    const double cell = (value - scale->centre) * (1 / scale->scale);
    const double inside = clip(cell, scale->low, scale->high), excess = cell - inside;
    if (!(fabs(excess) > 0))
        return (float)cell;
    const double knees = fmin(fabs(excess) / scale->knee, DBL_MAX);
    return (float)(inside + copysign(scale->knee * log1p(knees), excess));
}

double number_of_cell(const NumberScale *scale, double cell) {
    const double inside = clip(cell, scale->low, scale->high), excess = cell - inside;
    if (fabs(excess) > 0)
        cell = inside + copysign(scale->knee * expm1(fabs(excess) / scale->knee), excess);
    return scale->centre + scale->scale * cell;
}

// Returns how many values are left, at the start of `values`.
static int apply_fence(double *values, int count, double tail, double ranges, Bulk *bulk) {
    const int trimmed = (int)ceil(tail * count);
    if (count <= 2 * trimmed + 1)
        return count;
    const double low = select_value(values, count, trimmed),
                 high = select_value(values, count, count - 1 - trimmed);
    if (low == high)
        return count;
    bulk->low = fmax(bulk->low, low - ranges * (high - low));
    bulk->high = fmin(bulk->high, high + ranges * (high - low));
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (values[i] >= bulk->low && values[i] <= bulk->high)
            values[kept++] = values[i];
    return kept;
}

bool find_bulk(Moments all, double *sample, int count, Bulk *bulk) {
    *bulk = (Bulk){.low = -INFINITY, .high = INFINITY};
    for (int i = 0; i < LENGTH_OF(FENCES) && all.has_third_value; i++)
        count = apply_fence(sample, count, FENCES[i].tail, FENCES[i].ranges, bulk);
    if (all.low >= bulk->low && all.high <= bulk->high)
        return false;
    Moments *m = &bulk->moments;
    for (int i = 0; i < count; i++)
        *m = moments_pool(*m, (Moments){.count = 1,
                                        .low = sample[i],
                                        .high = sample[i],
                                        .mean = sample[i],
                                        .has_fraction = sample[i] != floor(sample[i])});
    return all.squares / (double)all.count > square(WILD_INFLATION) * m->squares / count &&
           m->squares / count >= DBL_MIN;
}

void number_scale_fence(NumberScale *scale, const Bulk *bulk) {
    const Moments *m = &bulk->moments;
    scale->low = (bulk->low - scale->centre) / scale->scale;
    scale->high = (bulk->high - scale->centre) / scale->scale;
    scale->knee = KNEE_DEVIATIONS * sqrt(m->squares / (double)m->count) / scale->scale;
}
