#include "estimate/distribution.h"

#include "estimate/quantiles.h"

// The bins reach at most so many of the outcome's deviations from its mean.
static const double FURTHEST = 16;

static const double SHARE_STEPS = 0x1p60;

// Rounded shares that miss a level by no more than this reach it.
static const double SLACK = 1e-10;

static int bin_of_fit(const Distribution *d, float fit) {
    return (int)clip((fit - d->low) / d->step, 0, FIT_BINS - 1);
}

static double middle_of(const Distribution *d, int bin) {
    return d->low + (bin + 0.5) * d->step;
}

static double chance_in(const Distribution *d, int bin, double value) {
    const Response *response = d->fit.response;
    const double above =
        (middle_of(d, bin) - (value - response->centre) / response->scale) / d->width;
    return 1 / (1 + exp(clip(above, -40, 40)));
}

void distribution_make(const ArmFit *fit, double deviation, Distribution *d) {
    const float *reach = fit->response->reach[fit->arm];
    d->fit = *fit, d->known_gap = 0;
    d->low = fmax(reach[0], -FURTHEST);
    d->step = fmax((fmin(reach[1], FURTHEST) - d->low) / FIT_BINS, 1e-9);
    d->width = fmax(deviation * sqrt(3) / M_PI, d->step / 2);
    int64_t sums[2][FIT_BINS] = {0};
    for (int a = 0; a < fit->study->arm_count; a++) {
        const Arm *arm = &fit->study->arms[a];
        for (int64_t i = 0; is_predicted(fit, a) && i < arm->rows->rows.count; i++) {
            const int bin = bin_of_fit(d, fit->fits[a][i]);
            sums[0][bin] += (int64_t)(target_share_of(arm, i) * SHARE_STEPS);
            if (a == fit->arm && !isnan(own_residual(fit, i)))
                sums[1][bin] += (int64_t)(own_share(fit, i) * SHARE_STEPS);
        }
    }
    comm_reduce_all(fit->job->comm, sums, 2L * FIT_BINS, MPI_INT64_T, MPI_SUM);
    for (int bin = 0; bin < FIT_BINS; bin++) {
        d->own[bin] = (double)sums[1][bin] / SHARE_STEPS;
        d->target[bin] = fit->study->known_means ? d->own[bin] : (double)sums[0][bin] / SHARE_STEPS;
    }
}

static double density_at(const Distribution *d, double value) {
    double density = 0;
    for (int bin = 0; bin < FIT_BINS; bin++) {
        const double chance = d->target[bin] > 0 ? chance_in(d, bin, value) : 0;
        density += d->target[bin] * chance * (1 - chance) / d->width;
    }
    return density;
}

// What the model adds to the weighted share at or below a value.
static double correction_at(const Distribution *d, double value) {
    double correction = d->known_gap != 0 ? -d->known_gap * density_at(d, value) : 0;
    for (int bin = 0; bin < FIT_BINS; bin++)
        if (d->target[bin] != d->own[bin])
            correction += (d->target[bin] - d->own[bin]) * chance_in(d, bin, value);
    return correction;
}

// A bisection of the doubles in their order, so that it ends exactly on a value at which the share
// jumps.
void distribution_invert(const Distribution *d, int count, const double *levels, double *values) {
    const ArmFit *fit = &d->fit;
    count = (int)min_i64(count, MAX_LEVELS_AT_ONCE);
    const Response *response = fit->response;
    const RowMatrix *rows = fit->study->arms[fit->arm].rows;
    uint64_t ends[MAX_LEVELS_AT_ONCE][2];
    for (int k = 0; k < MAX_LEVELS_AT_ONCE; k++)
        for (int end = 0; end < 2; end++)
            ends[k][end] = key_of_value(response->range[fit->arm][end]);
    for (int bit = 0; bit < 64; bit++) {
        int64_t sums[MAX_LEVELS_AT_ONCE] = {0};
        for (int k = 0; k < count; k++)
            values[k] = value_of_key(ends[k][0] + (ends[k][1] - ends[k][0]) / 2);
        for (int64_t i = 0; i < rows->rows.count; i++) {
            const double value = outcome_cells(fit->study, fit->arm, i)[response->outcome->column];
            const int64_t share = isnan(value) ? 0 : (int64_t)(own_share(fit, i) * SHARE_STEPS);
            for (int k = 0; k < count; k++)
                sums[k] += value <= values[k] ? share : 0;
        }
        comm_reduce_all(fit->job->comm, sums, count, MPI_INT64_T, MPI_SUM);
        for (int k = 0; k < count; k++) {
            const uint64_t middle = ends[k][0] + (ends[k][1] - ends[k][0]) / 2;
            const double share = (double)sums[k] / SHARE_STEPS + correction_at(d, values[k]);
            if (levels[k] <= 0 || share >= levels[k] * (1 - SLACK))
                ends[k][1] = middle;
            else if (middle < ends[k][1])
                ends[k][0] = middle + 1;
        }
    }
    for (int k = 0; k < count; k++)
        values[k] = value_of_key(ends[k][1]) + 0.0;
}

// Margins balance no curve, so there the chance is taken as a line.
double distribution_predict(const Distribution *d, double value) {
    const ArmFit *fit = &d->fit;
    const double density = density_at(d, value);
    float chances[FIT_BINS];
    for (int bin = 0; bin < FIT_BINS; bin++)
        chances[bin] = (float)(fit->study->known_means ? -density * middle_of(d, bin)
                                                       : chance_in(d, bin, value));
    for (int a = 0; a < fit->study->arm_count; a++)
        for (int64_t i = 0; is_predicted(fit, a) && i < fit->study->arms[a].rows->rows.count; i++)
            fit->fits[a][i] = chances[bin_of_fit(d, fit->fits[a][i])];
    return density;
}
