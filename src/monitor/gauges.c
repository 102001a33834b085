#include "monitor/gauges.h"

#include "solve/cholesky.h"

// Of the cells that are present: Cramér and von Mises' distance for numbers, that of the shares
// for levels, and for crowding Jeffreys' divergence, which grows on where the others saturate.
static void compare_values(const BinMapper *mapper, const double *window, const double *reference,
                           double n, double m, Gauge *gauges) {
    const double noise = 1 / n + 1 / m;
    double move = 0, variance = 0, crowding = 0, size = 0, squares = 0, below = 0, gap = 0;
    int filled = 0;
    for (int bin = 0; bin < present_bins(mapper); bin++) {
        const double p = reference[bin] / m, q = window[bin] / n;
        below = mapper->is_category ? p : below + p;
        gap = (mapper->is_category ? 0 : gap) + q - p;
        // The weight of a step in a distribution is that of the bins on both sides of it.
        const double next = bin < mapper->edge_count ? reference[bin + 1] / m : 0,
                     weight = mapper->is_category ? 1 : (p + next) / 2;
        move += weight * square(gap);
        variance += weight * below * (1 - below);
        size = mapper->is_category ? size + fabs(gap) / 2 : fmax(size, fabs(gap));
        // Each side is given one more row, so that an empty bin counts by how sure that is.
        const double usual = (reference[bin] + 0.5) / (m + 1),
                     own = (window[bin] + usual) / (n + 1);
        crowding += (own - usual) * log(own / usual) / 2;
        squares += square(p);
        filled += reference[bin] > 0;
    }
    const double dof = fmax(filled - 1, 1);
    gauges[GAUGE_MOVE] = (Gauge){
        (float)move, (float)(noise * fmax(variance, noise)),
        (float)(mapper->is_category ? fmax(1 / squares - 1, 1) : fmin(dof, 2)), (float)size};
    gauges[GAUGE_CROWDING] =
        (Gauge){(float)fmax(crowding, 0), (float)(noise * dof / 2), (float)dof, (float)size};
}

// By how far the cells outside the fullest bin have dwindled, which shows even in a small window.
static Gauge compare_fullest(const BinMapper *mapper, const double *window, const double *reference,
                             double n, double m, float size) {
    double own = 0, usual = 0;
    for (int bin = 0; bin < present_bins(mapper); bin++)
        own = fmax(own, window[bin]), usual = fmax(usual, reference[bin]);
    const double rest = (n - own + 1) / (n + 1), usual_rest = (m - usual + 1) / (m + 1);
    return (Gauge){(float)square(fmin(log(rest / usual_rest), 0)),
                   (float)((1 / usual_rest - 0.5) * (1 / n + 1 / m)), 1, size};
}

// The arcsine gives a rare and a common rate the same noise.
static Gauge compare_rates(double missing, double n, double usual, double m) {
    return (Gauge){(float)square(asin(sqrt(missing / n)) - asin(sqrt(usual / m))),
                   (float)((1 / n + 1 / m) / 4), 1, (float)fabs(missing / n - usual / m)};
}

typedef struct {
    double rows, variances[2], correlation;
} Pairing;

static Pairing pairing_of(const double *sums) {
    const double n = sums[PAIRED_COUNT], x = sums[PAIRED_X] / n, y = sums[PAIRED_Y] / n;
    const double xx = sums[PAIRED_XX] / n - x * x, yy = sums[PAIRED_YY] / n - y * y;
    return (Pairing){n, {xx, yy}, clip((sums[PAIRED_XY] / n - x * y) / sqrt(xx * yy), -0.99, 0.99)};
}

// On Fisher's scale. A column that has crowded goes with nothing, which is not its partner's fault.
static Gauge compare_pairings(const double *window, const double *reference) {
    const Pairing own = pairing_of(window), usual = pairing_of(reference);
    const Gauge none = {.chance = 1, .dof = 1};
    for (int k = 0; k < 2; k++)
        if (!(usual.variances[k] > 0 && own.variances[k] > usual.variances[k] / 4 && own.rows > 5))
            return none;
    // Bins and ties make a strong correlation noisier than normal values would.
    const double noise =
        (1 / (own.rows - 3) + 1 / usual.rows) * (1 + 2 * square(usual.correlation));
    return (Gauge){(float)square(atanh(own.correlation) - atanh(usual.correlation)), (float)noise,
                   1, (float)fabs(own.correlation - usual.correlation) / 2};
}

static double squared_norm(const Landmarks *landmarks, const double *means) {
    double solved[PROFILE_LANDMARKS], sum = 0;
    memcpy(solved, means, landmarks->count * sizeof *means);
    cholesky_solve(landmarks->count, landmarks->factor, solved);
    for (int k = 0; k < landmarks->count; k++)
        sum += means[k] * solved[k];
    return fmax(sum, 0);
}

static Gauge compare_embeddings(const Profiler *profiler, const RowProfile *window,
                                const RowProfile *reference) {
    const Landmarks *landmarks = &profiler->landmarks;
    double means[PROFILE_LANDMARKS], gaps[PROFILE_LANDMARKS];
    for (int k = 0; k < landmarks->count; k++) {
        means[k] = reference->kernel_sums[k] / reference->rows;
        gaps[k] = window->kernel_sums[k] / window->rows - means[k];
    }
    const double mmd2 = squared_norm(landmarks, gaps), scale = landmarks->bandwidths.count,
                 variance = profiler->coverage * scale - squared_norm(landmarks, means);
    return (Gauge){
        (float)mmd2, (float)((1 / window->rows + 1 / reference->rows) * fmax(variance, 1e-3)),
        (float)clip(profiler->encoder->source_count / 2.0, 1, 8), (float)sqrt(mmd2 / scale)};
}

void gauges_measure(const Profiler *profiler, const RowProfile *window, const RowProfile *reference,
                    Gauge *gauges) {
    for (int64_t c = 0; c < profiler->encoder->source_count; c++, gauges += GAUGE_KINDS) {
        const double *own = window->counts + c * PROFILE_BINS,
                     *usual = reference->counts + c * PROFILE_BINS;
        const double n = window->rows - own[PROFILE_MISSING],
                     m = reference->rows - usual[PROFILE_MISSING];
        gauges[GAUGE_MOVE] = gauges[GAUGE_CROWDING] = gauges[GAUGE_STICKING] =
            (Gauge){.chance = 1, .dof = 1};
        if (n > 0 && m > 0) {
            compare_values(&profiler->mappers[c], own, usual, n, m, gauges);
            gauges[GAUGE_STICKING] =
                compare_fullest(&profiler->mappers[c], own, usual, n, m, gauges[GAUGE_MOVE].size);
        }
        gauges[GAUGE_PAIRING] =
            compare_pairings(window->paired + c * PAIRED_SUMS, reference->paired + c * PAIRED_SUMS);
        gauges[GAUGE_MISSING] = compare_rates(own[PROFILE_MISSING], window->rows,
                                              usual[PROFILE_MISSING], reference->rows);
    }
    *gauges = compare_embeddings(profiler, window, reference);
}

bool column_is_unpaired(const Profiler *profiler, const RowProfile *reference, const Gauge *gauges,
                        int column) {
    const double max_move = 0.15, min_loss = 0.8;
    const int64_t partner = profiler->partners[column].column;
    if (partner < 0)
        return false;
    const Gauge *own = gauges + (int64_t)column * GAUGE_KINDS;
    const double usual = pairing_of(reference->paired + (int64_t)column * PAIRED_SUMS).correlation;
    return 2 * own[GAUGE_PAIRING].size > min_loss * fabs(usual) &&
           fminf(own[GAUGE_MOVE].size, gauges[partner * GAUGE_KINDS + GAUGE_MOVE].size) < max_move;
}

bool column_is_stuck(const RowProfile *window, const RowProfile *reference, int column) {
    for (int64_t at = (int64_t)column * PROFILE_BINS; at < (column + 1L) * PROFILE_BINS; at++)
        if (window->counts[at] >= 0.98 * window->rows)
            return reference->counts[at] < 0.9 * reference->rows;
    return false;
}
