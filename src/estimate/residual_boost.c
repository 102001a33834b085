#include "estimate/residual_boost.h"

#include "boost/fit.h"
#include "boost/losses.h"

#include <string.h>

// All the outcomes together learn from the rows once, but each from at least so many.
static const double MIN_ROWS = 1 << 16, HELD_OUT_SHARE = 0.1;

static const float MAX_RESIDUAL = 16;

// In log likelihood, on the held-out rows.
static const double MIN_GAIN = 5;

// Of the held-out loss. A trial takes so many rows.
static const double MIN_GAIN_SHARE = 0.01, TRIAL_ROWS = 1 << 16;

typedef struct {
    const ArmFit *fit;
    Job job; // without the checkpoint, whose ensemble is that of the weights
    Loss loss;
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

static Status bin_other_half(const Boosting *boosting, int half, double most, RandomKey key,
                             Arena *arena, BinnedRows *rows) {
    const ArmFit *fit = boosting->fit;
    const RowMatrix *frame = fit->study->arms[fit->arm].frame;
    SCOPED_ARENA(scratch);
    double *weights = ARENA_ARRAY(&scratch, double, frame->rows.count);
    TRY(comm_agree(fit->job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < frame->rows.count; i++)
        weights[i] = !isnan(boosting->labels[i]) && half_of(fit, fit->arm, i) != half;
    RowDraw draw = {.cells = frame, .weights = weights, .key = key, .labels = boosting->labels};
    draw_at_most(fit->job->comm, most, &draw);
    return binned_rows_create(&boosting->job, boosting->columns, &draw, 1, HELD_OUT_SHARE, arena,
                              rows);
}

static RandomKey key_of_half(const Boosting *boosting, int half) {
    return random_subkey(random_key(boosting->fit->study->seed, "rich outcome"), half);
}

// One trial serves both halves.
static Status try_half(Boosting *boosting, bool *is_worthwhile) {
    const RandomKey key = key_of_half(boosting, 0);
    SCOPED_ARENA(scratch);
    BinnedRows rows;
    TRY(bin_other_half(boosting, 0, TRIAL_ROWS, key, &scratch, &rows));
    Descent descent;
    TRY(descent_create(&rows, &boosting->loss, &scratch, &descent));
    const double enough = fmax(MIN_GAIN, MIN_GAIN_SHARE * rows.held_out_weight / 2);
    TRY(ensemble_try(&boosting->job, &descent, key, enough, &boosting->trial));
    *is_worthwhile = trial_gain(&boosting->trial) >= enough;
    return STATUS_OK;
}

static Status predict_half(Boosting *boosting, int half) {
    const Study *study = boosting->fit->study;
    const RandomKey key = key_of_half(boosting, half);
    const double total = (double)study->arms[boosting->fit->arm].rows->rows.total;
    SCOPED_ARENA(scratch);
    BinnedRows rows;
    TRY(bin_other_half(boosting, half, fmax(total / study->outcomes->count, MIN_ROWS), key,
                       &scratch, &rows));
    Descent descent;
    TRY(descent_create(&rows, &boosting->loss, &scratch, &descent));
    Ensemble ensemble = ensemble_alloc(&scratch, boosting->columns, ensemble_room(rows.total_rows));
    TRY(comm_agree(rows.comm, arena_status(&scratch)));
    double gain;
    TRY(ensemble_fit(&boosting->job, &descent, key, &boosting->trial, &ensemble, &gain));
    TRY(probe(boosting, &ensemble, half));
    return add_to_half(boosting, &ensemble, half);
}

Status boost_residuals(const ArmFit *fit, double unit) {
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
                           .loss = squared_loss(MAX_RESIDUAL),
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
    fit->doubts->is_tried = true;
    TRY(try_half(boosting, &fit->doubts->is_boosted));
    for (int half = 0; half < 2 && fit->doubts->is_boosted; half++)
        TRY(predict_half(boosting, half));
    ExactSum squares = {0};
    for (int64_t i = 0; i < probed; i++)
        exact_sum_add(&squares, square(gaps[i] * unit));
    comm_sum_exact(job->comm, &squares, 1);
    fit->doubts->instability =
        exact_sum_value(&squares) / (double)divide_up(frame->rows.total, PROBE_STEP);
    return STATUS_OK;
}
