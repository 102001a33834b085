#include "monitor/bands.h"

#include "stats/distributions.h"

enum { MIN_LABELS = 10, MIN_SHOCK_WINDOWS = 3 };

// In deviations, for the largest of up to four statistics: about one ordinary window in 50.
static const double notable = 2.75;

// A drop that is smaller, in a share or relative to a loss, has no cause worth naming.
static const double least_drop = 0.01;

// The deviations that are added where all rows are strange: to a share, and to a loss's logarithm.
static const double doubt_of_share = 0.12, doubt_of_loss = 0.6;

double metric_in_units(const Scoring *scoring, Watched metric, double value) {
    return metric == WATCHED_RMSE  ? scoring->unit * sqrt(value)
           : metric == WATCHED_MAE ? scoring->unit * value
                                   : value;
}

// From the labels and from the calibration. A loss is taken for log-normal, and this is the
// variance of its logarithm.
static double noise_of(const MetricValues *expected, Watched metric, double leverage) {
    const double variance = expected->variances[metric] * (1 + leverage);
    return watched_is_loss(metric) ? log1p(variance / fmax(square(expected->of[metric]), 1e-300))
                                   : variance;
}

static double leverage_on_labelled(const WindowOutlook *outlook) {
    return outlook->leverage * outlook->labelled.rows / outlook->all.rows;
}

static double gap_between(Watched metric, double value, double expected) {
    return watched_is_loss(metric) ? log(value / expected) : value - expected;
}

// The method of moments, under weights that let small windows say little. What chance might have
// added to the estimate is taken off again.
static double measure_shock(const WindowOutlook *outlooks, int count, Watched metric) {
    double shock = 0, error = 0;
    for (int round = 0; round < 5; round++) {
        double sum = 0, total = 0, used = 0;
        for (const WindowOutlook *outlook = outlooks; outlook < outlooks + count; outlook++) {
            const double gap = gap_between(metric, outlook->realised.of[metric],
                                           outlook->labelled.of[metric]),
                         noise = noise_of(&outlook->labelled, metric, 0);
            if (outlook->realised.rows < MIN_LABELS || !isfinite(gap) || !(noise > 0))
                continue;
            const double weight = 1 / square(noise + shock);
            sum += weight * (square(gap) - noise);
            total += weight;
            used++;
        }
        if (used < MIN_SHOCK_WINDOWS)
            return 0;
        shock = fmax(sum / total, 0);
        error = round == 0 ? sqrt(2 / total) : error;
    }
    return fmax(shock - error, 0);
}

static double measure_swing(const MetricValues *reference, const WindowOutlook *outlooks, int count,
                            Watched metric) {
    double squares = 0, rows = 0;
    for (const WindowOutlook *outlook = outlooks; outlook < outlooks + count; outlook++) {
        const double gap = gap_between(metric, outlook->all.of[metric], reference->of[metric]);
        if (isfinite(gap))
            squares += outlook->all.rows * square(gap), rows += outlook->all.rows;
    }
    return rows > 0 ? squares / rows : 0;
}

Shocks shocks_measure(const MetricValues *reference, const WindowOutlook *outlooks, int count) {
    Shocks shocks = {0};
    for (int w = 0; w < count; w++)
        shocks.windows += outlooks[w].realised.rows >= MIN_LABELS;
    for (Watched metric = 0; metric < WATCHED_COUNT; metric++) {
        shocks.variances[metric] = measure_shock(outlooks, count, metric);
        shocks.swings[metric] = measure_swing(reference, outlooks, count, metric);
    }
    return shocks;
}

// A variance from few windows is widened as Student's t would be.
static double shock_of(const Shocks *shocks, Watched metric) {
    const double dof = fmax(shocks->windows - 1, 2);
    return shocks->variances[metric] * square(student_t_975(dof) / student_t_975(INFINITY));
}

static double doubt_of(Watched metric, double strange) {
    return square(strange * (!watched_is_loss(metric) ? doubt_of_share
                             : metric == WATCHED_RMSE ? 2 * doubt_of_loss
                                                      : doubt_of_loss));
}

static Band band_of(const Scoring *scoring, const Shocks *shocks, const WindowOutlook *outlook,
                    Watched metric) {
    const double value = outlook->all.of[metric],
                 noise = noise_of(&outlook->all, metric, outlook->leverage),
                 reach = student_t_975(INFINITY) * sqrt(noise + shock_of(shocks, metric) +
                                                        doubt_of(metric, outlook->strange));
    const bool is_loss = watched_is_loss(metric);
    const double low = is_loss ? value * exp(-noise / 2 - reach) : clip(value - reach, 0, 1),
                 high =
                     is_loss ? value * exp(fmax(reach - noise / 2, 0)) : clip(value + reach, 0, 1);
    return (Band){metric_in_units(scoring, metric, value), metric_in_units(scoring, metric, low),
                  metric_in_units(scoring, metric, high),
                  metric_in_units(scoring, metric, outlook->realised.of[metric])};
}

// In deviations: how far a value lies from what the labelled rows should give. A share near 0 or 1
// is skewed, so it is measured on the arcsine's scale, and half a row is forgiven.
static double departure(const Scoring *scoring, const Shocks *shocks, const WindowOutlook *outlook,
                        Watched metric, double value) {
    const MetricValues *expected = &outlook->labelled;
    const double mean = expected->of[metric];
    double noise = noise_of(expected, metric, leverage_on_labelled(outlook)),
           gap = gap_between(metric, value, mean) + (watched_is_loss(metric) ? noise / 2 : 0);
    if (scoring->classes > 0 && !watched_is_loss(metric)) {
        const double middle = (mean + value) / 2;
        noise *= fmax(middle * (1 - middle) / fmax(mean * (1 - mean), 1e-12), 1);
        gap = copysign(fmax(fabs(gap) - 0.5 / expected->rows, 0), gap);
    }
    return gap /
           sqrt(noise + shock_of(shocks, metric) + doubt_of(metric, outlook->strange) + 1e-18);
}

// The other metrics are ratios that few rows can upset, and so is the AUC of a rare class.
static bool is_telling(const WindowOutlook *outlook, Watched metric) {
    const double share = outlook->labelled.of[WATCHED_MEAN];
    return metric == WATCHED_AUC ? outlook->labelled.rows * fmin(share, 1 - share) >= 2 * MIN_LABELS
                                 : metric < WATCHED_F1 || metric > WATCHED_RECALL;
}

static void judge_labels(const Scoring *scoring, const Shocks *shocks, const WindowOutlook *outlook,
                         WindowMetrics *found) {
    if (outlook->realised.rows < MIN_LABELS || outlook->strange > MAX_STRANGE_SHARE)
        return;
    found->label = LABEL_AS_BEFORE;
    double largest = notable;
    for (Watched metric = 0; metric < WATCHED_COUNT; metric++) {
        const double value = outlook->realised.of[metric],
                     size = fabs(departure(scoring, shocks, outlook, metric, value));
        if (is_telling(outlook, metric) && size > largest && isfinite(size))
            largest = size, found->label = LABEL_CHANGED, found->sign = metric;
    }
    found->cause = found->label == LABEL_CHANGED ? CAUSE_LABEL : CAUSE_NONE;
}

// How much worse than the reference's a value is, if that is worth naming, in the deviations of the
// values that ordinary windows have.
static double drop_of(const Forecaster *forecaster, const Shocks *shocks, const MetricValues *rows,
                      Watched metric, double value) {
    const double gap = gap_between(metric, value, forecaster->reference.of[metric]),
                 drop = watched_is_loss(metric) ? gap : -gap;
    const double noise = noise_of(rows, metric, rows->rows / forecaster->reference.rows);
    return drop > (watched_is_loss(metric) ? 4 : 1) * least_drop
               ? drop / sqrt(noise + shock_of(shocks, metric) + shocks->swings[metric])
               : 0;
}

// The features are to blame for a drop that was forecast, or that came with strange rows.
static void judge_drop(const Forecaster *forecaster, const Shocks *shocks,
                       const WindowOutlook *outlook, WindowMetrics *found) {
    const bool is_realised =
        outlook->strange > MAX_STRANGE_SHARE && outlook->realised.rows >= MIN_LABELS;
    const MetricValues *rows = is_realised ? &outlook->labelled : &outlook->all;
    double largest = student_t_975(INFINITY);
    for (Watched metric = 0; metric < WATCHED_MEAN && rows->rows >= MIN_LABELS; metric++) {
        const double drop = drop_of(forecaster, shocks, rows, metric,
                                    (is_realised ? &outlook->realised : rows)->of[metric]);
        // A mean F1 falls whenever a class is absent.
        const bool counts = metric == WATCHED_F1
                                ? forecaster->scoring->classes == 2
                                : metric != WATCHED_PRECISION && metric != WATCHED_RECALL;
        if (counts && drop > largest)
            largest = drop, found->cause = CAUSE_FEATURES, found->sign = metric;
    }
}

WindowMetrics bands_conclude(const Forecaster *forecaster, const Shocks *shocks,
                             const WindowOutlook *outlook) {
    WindowMetrics found = {.scored = (int64_t)outlook->all.rows,
                           .labelled = (int64_t)outlook->realised.rows,
                           .strange = outlook->strange};
    for (Watched metric = 0; metric < WATCHED_MEAN; metric++)
        found.bands[metric] = band_of(forecaster->scoring, shocks, outlook, metric);
    judge_labels(forecaster->scoring, shocks, outlook, &found);
    if (found.cause == CAUSE_NONE)
        judge_drop(forecaster, shocks, outlook, &found);
    return found;
}
