#include "estimate/rich_fit.h"

#include "estimate/block_sum.h"
#include "estimate/residual_boost.h"

// The log odds have seen these rows, so the correction for their gap is off by about this share.
static const double GAP_ERROR = 0.25;

// In standard errors. Trees that remember their rows leave a wide gap, by which a slope that chance
// gave would be multiplied.
static const double MIN_SLOPE = 4;

// The weighted regression of the residuals on the log odds.
typedef struct {
    double slope, mean, deviation, error; // the log odds' mean; the residuals' and their mean's
    double shift, gap; // of the log odds from the target's: before weighting, and after
} Trend;

static float log_odds_at(const ArmFit *fit, int arm, int64_t row) {
    const RowMatrix *log_odds = fit->study->arms[arm].log_odds;
    return matrix_rows(log_odds, row, 1)[log_odds->width > 1 ? fit->arm : 0];
}

static Trend find_trend(const ArmFit *fit) {
    enum { X, R, XX, XR, RR, SQUARES, PLAIN, ROWS, TARGET, SUMS };
    const Study *study = fit->study;
    const double n = (double)study->arms[fit->arm].rows->rows.total;
    ExactSum sums[SUMS] = {0};
    for (int a = 0; a < study->arm_count; a++) {
        const Arm *arm = &study->arms[a];
        for (int64_t i = 0; is_predicted(fit, a) && i < arm->rows->rows.count; i++) {
            const double x = log_odds_at(fit, a, i);
            exact_sum_add(&sums[TARGET], target_share_of(arm, i) * x);
            const double r = a == fit->arm ? own_residual(fit, i) : NAN;
            if (isnan(r))
                continue;
            const double p = own_share(fit, i), terms[] = {p * x,     p * r, p * x * x, p * x * r,
                                                           p * r * r, p * p, x / n,     1 / n};
            for (int k = 0; k < LENGTH_OF(terms); k++)
                exact_sum_add(&sums[k], terms[k]);
        }
    }
    double s[SUMS];
    finish_sums(fit->job->comm, sums, SUMS, s);
    const double spread = s[XX] - square(s[X]), deviation = sqrt(fmax(s[RR] - square(s[R]), 0));
    const double product = s[XR] - s[X] * s[R],
                 noise = square(deviation) * s[SQUARES] * spread *
                         design_effect_of(study->arms[fit->arm].rows);
    const double kept = fmax(1 - square(MIN_SLOPE) * noise / square(product), 0);
    return (Trend){.slope = spread > 1e-12 && kept > 0 ? kept * product / spread : 0,
                   .mean = s[X],
                   .deviation = deviation,
                   .error = deviation * sqrt(s[SQUARES]),
                   .shift = s[TARGET] - s[PLAIN] / s[ROWS],
                   .gap = s[TARGET] - s[X]};
}

Status add_rich_fit(const ArmFit *fit) {
    const Study *study = fit->study;
    Trend trend = find_trend(fit);
    if (fabs(trend.slope * trend.shift) > BOOSTED_EFFECT * trend.error) {
        TRY(boost_residuals(fit, trend.deviation));
        trend = find_trend(fit);
    }
    fit->doubts->variance += square(GAP_ERROR * trend.slope * trend.gap);
    for (int a = 0; a < study->arm_count; a++)
        for (int64_t i = 0; is_predicted(fit, a) && i < study->arms[a].rows->rows.count; i++)
            fit->fits[a][i] += (float)(trend.slope * (log_odds_at(fit, a, i) - trend.mean));
    return STATUS_OK;
}
