#include "estimate/rich_fit.h"

#include "boost/fit.h"
#include "estimate/block_sum.h"

#include <string.h>

// The ensemble is worth its time if the shift moves the mean residual by so many standard errors.
static const double MIN_EFFECT = 3;

// All the outcomes together learn from the rows once, but each from at least so many.
static const double MIN_ROWS = 1 << 16, HELD_OUT_SHARE = 0.1;

// In log likelihood, on the held-out rows.
static const double MIN_GAIN = 5;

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

static void squared_derivatives(int count, const float *scores, const float *labels,
                                float *residuals, float *curvatures) {
    for (int i = 0; i < count; i++)
        residuals[i] = labels[i] - scores[i], curvatures[i] = 1;
}

static void squared_values(int count, const float *scores, const float *labels, float *losses) {
    for (int i = 0; i < count; i++)
        losses[i] = (labels[i] - scores[i]) * (labels[i] - scores[i]) / 2;
}

static const Loss squared_loss = {squared_derivatives, squared_values, .max_residual = 16,
                                  .max_curvature = 1};

typedef struct {
    const ArmFit *fit;
    Job job; // without the checkpoint, whose ensemble is that of the weights
    BinnedColumns columns;
    float *labels; // NaN is missing
    double unit;   // of the labels
    Trial trial;
    float *gaps; // between the halves' predictions, for the probed rows
} Boosting;

static int half_of(const ArmFit *fit, int arm, int64_t row) {
    return row_part(fit->sample, arm, row) % 2;
}

static Status add_to_half(const Boosting *boosting, const Ensemble *ensemble, int half) {
    const ArmFit *fit = boosting->fit;
    const int64_t width = fit->study->arms->frame->width;
    SCOPED_ARENA(scratch);
    float *cells = arena_alloc(&scratch, BINNED_TILE, width * sizeof(float));
    uint8_t *bins = arena_alloc(&scratch, boosting->columns.count, BINNED_TILE);
    TRY(comm_agree(fit->job->comm, arena_status(&scratch)));
    for (int a = 0; a < fit->study->arm_count; a++) {
        const RowMatrix *frame = fit->study->arms[a].frame;
        for (int64_t next = 0; is_predicted(fit, a) && next < frame->rows.count;) {
            int64_t listed[BINNED_TILE];
            float scores[BINNED_TILE] = {0};
            int count = 0;
            for (; next < frame->rows.count && count < BINNED_TILE; next++) {
                if (half_of(fit, a, next) != half)
                    continue;
                memcpy(cells + count * width, matrix_rows(frame, next, 1), width * sizeof(float));
                listed[count++] = next;
            }
            ensemble_add_to_rows(ensemble, cells, (int)width, count, 1, bins, scores);
            for (int i = 0; i < count; i++)
                fit->fits[a][listed[i]] += (float)boosting->unit * scores[i];
        }
    }
    return STATUS_OK;
}

// Both halves predict one row in so many.
enum { PROBE_STEP = 16 };

static int64_t first_probed(RowRange rows) {
    return round_up(rows.first, PROBE_STEP) - rows.first;
}

static Status probe(const Boosting *boosting, const Ensemble *ensemble, int half) {
    const RowMatrix *frame = boosting->fit->study->arms[boosting->fit->arm].frame;
    const int64_t width = frame->width;
    SCOPED_ARENA(scratch);
    float *cells = arena_alloc(&scratch, BINNED_TILE, width * sizeof(float));
    uint8_t *bins = arena_alloc(&scratch, boosting->columns.count, BINNED_TILE);
    TRY(comm_agree(boosting->job.comm, arena_status(&scratch)));
    for (int64_t next = first_probed(frame->rows), done = 0; next < frame->rows.count;) {
        float scores[BINNED_TILE] = {0};
        int count = 0;
        for (; next < frame->rows.count && count < BINNED_TILE; next += PROBE_STEP)
            memcpy(cells + count++ * width, matrix_rows(frame, next, 1), width * sizeof(float));
        ensemble_add_to_rows(ensemble, cells, (int)width, count, 1, bins, scores);
        for (int i = 0; i < count; i++)
            boosting->gaps[done++] += half ? scores[i] : -scores[i];
    }
    return STATUS_OK;
}

static Status bin_other_half(const Boosting *boosting, int half, RandomKey key, Arena *arena,
                             BinnedRows *rows) {
    const ArmFit *fit = boosting->fit;
    const RowMatrix *frame = fit->study->arms[fit->arm].frame;
    SCOPED_ARENA(scratch);
    double *weights = ARENA_ARRAY(&scratch, double, frame->rows.count);
    TRY(comm_agree(fit->job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < frame->rows.count; i++)
        weights[i] = !isnan(boosting->labels[i]) && half_of(fit, fit->arm, i) != half;
    RowDraw draw = {.cells = frame, .weights = weights, .key = key, .labels = boosting->labels};
    draw_at_most(fit->job->comm,
                 fmax((double)frame->rows.total / fit->study->outcomes->count, MIN_ROWS), &draw);
    return binned_rows_create(&boosting->job, boosting->columns, &draw, 1, HELD_OUT_SHARE, arena,
                              rows);
}

// One trial serves both halves.
static Status predict_half(Boosting *boosting, int half) {
    const RandomKey key =
        random_subkey(random_key(boosting->fit->study->seed, "rich outcome"), half);
    SCOPED_ARENA(scratch);
    BinnedRows rows;
    TRY(bin_other_half(boosting, half, key, &scratch, &rows));
    Descent descent;
    TRY(descent_create(&rows, &squared_loss, &scratch, &descent));
    if (half == 0)
        TRY(ensemble_try(&boosting->job, &descent, key, MIN_GAIN, &boosting->trial));
    if (trial_gain(&boosting->trial) < MIN_GAIN)
        return STATUS_OK;
    Ensemble ensemble = ensemble_alloc(&scratch, boosting->columns, ensemble_room(rows.total_rows));
    TRY(comm_agree(rows.comm, arena_status(&scratch)));
    double gain;
    TRY(ensemble_fit(&boosting->job, &descent, key, &boosting->trial, &ensemble, &gain));
    TRY(probe(boosting, &ensemble, half));
    return add_to_half(boosting, &ensemble, half);
}

static Status boost_residuals(const ArmFit *fit, double unit) {
    const Job *job = fit->job;
    const RowMatrix *frame = fit->study->arms[fit->arm].frame;
    SCOPED_ARENA(scratch);
    Boosting *boosting = ARENA_ARRAY(&scratch, Boosting, 1);
    float *labels = ARENA_ARRAY(&scratch, float, frame->rows.count);
    const int64_t probed = divide_up(frame->rows.count, PROBE_STEP);
    float *gaps = ARENA_ARRAY(&scratch, float, probed);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    *boosting = (Boosting){fit,
                           {job->comm, job->listener, .spool_file = job->spool_file},
                           .labels = labels,
                           .unit = unit,
                           .gaps = gaps};
    // As in job_poll, a job with a checkpoint goes on to a step at which it can be saved.
    if (job->checkpoint.path)
        boosting->job.listener.progress = NULL;
    job_phase(&boosting->job, "estimates");
    for (int64_t i = 0; i < frame->rows.count; i++)
        labels[i] = (float)(own_residual(fit, i) / unit);
    const RowMatrix *tables[] = {frame, fit->study->arms[!fit->arm].frame};
    TRY(binned_columns_fit(job->comm, tables, fit->study->encoder,
                           random_key(fit->study->seed, "outcome bins"), &scratch,
                           &boosting->columns));
    for (int half = 0; half < 2; half++)
        TRY(predict_half(boosting, half));
    ExactSum squares = {0};
    for (int64_t i = 0; i < probed; i++)
        exact_sum_add(&squares, square(gaps[i] * unit));
    comm_sum_exact(job->comm, &squares, 1);
    fit->doubts->is_boosted = trial_gain(&boosting->trial) >= MIN_GAIN;
    fit->doubts->instability =
        exact_sum_value(&squares) / (double)divide_up(frame->rows.total, PROBE_STEP);
    return STATUS_OK;
}

Status add_rich_fit(const ArmFit *fit) {
    const Study *study = fit->study;
    Trend trend = find_trend(fit);
    if (fabs(trend.slope * trend.shift) > MIN_EFFECT * trend.error) {
        TRY(boost_residuals(fit, trend.deviation));
        trend = find_trend(fit);
    }
    fit->doubts->variance += square(GAP_ERROR * trend.slope * trend.gap);
    for (int a = 0; a < study->arm_count; a++)
        for (int64_t i = 0; is_predicted(fit, a) && i < study->arms[a].rows->rows.count; i++)
            fit->fits[a][i] += (float)(trend.slope * (log_odds_at(fit, a, i) - trend.mean));
    return STATUS_OK;
}
