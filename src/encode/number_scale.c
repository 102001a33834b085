#include "encode/number_scale.h"

#include <float.h>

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

void number_scale_fence(NumberScale *scale, const Bulk *bulk) {
    const Moments *m = &bulk->moments;
    scale->low = (bulk->low - scale->centre) / scale->scale;
    scale->high = (bulk->high - scale->centre) / scale->scale;
    scale->knee = KNEE_DEVIATIONS * sqrt(m->squares / (double)m->count) / scale->scale;
}
