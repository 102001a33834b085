// A kernel of a few terms is a good start, and a trial on its residuals shows whether anything is
// left. But the many terms that a sample gives a rich shift have the wrong shapes, and are harder
// to undo than to do without. So then the ensemble starts afresh, and the held-out rows blend the
// two.
#include "kmm/learned/refine/refine.h"

#include "boost/fit.h"
#include "boost/losses.h"
#include "kmm/learned/refine/odds.h"
#include "kmm/learned/refine/offsets.h"

#include <float.h>
#include <string.h>

// With fewer rows in either table, the held-out ones could not show a gain.
enum { MIN_ROWS = 500 };

// A trial takes so many rows of each table, or this share of a huge one.
static const double TRIAL_ROWS = 1 << 17, TRIAL_SHARE = 1.0 / 16;

// A table adds little once it has so many times the rows of the other.
static const double MAX_IMBALANCE = 8;

static const double HELD_OUT_SHARE = 0.1, MAX_HELD_OUT_ROWS = 4e5;

// In log likelihood. Chance gains this much on held-out rows less than once in e to its power.
static const double MIN_GAIN = 5;

// A trial is short and its held-out rows may be few. Where it has all the rows a fit is cheap, so
// that is given its chance after this much. Its many steps give chance more tries, so it must then
// gain twice MIN_GAIN, unless a chance term would be small beside the kernel.
static const double MIN_PROMISE = 1, LARGE_KERNEL_GAIN = 100;

// A kernel is no good start if a trial adds this share to its gain.
static const double MUCH_LEFT = 0.05;

// The kernel's share in a blend is a multiple of the first. From the second on, it is the better
// start after all.
static const double SHARE_STEP = 0.2, LEADING_SHARE = 0.7;

typedef enum {
    TRY_ON_KERNEL,
    TRY_AFRESH,
    FIT_AFRESH,
    RETRY_ON_KERNEL,
    FIT_ON_KERNEL,
    FITTED,
    NO_GAIN
} Step;

// Its fields are doubles, so that a checkpoint can keep it.
typedef struct {
    double kernel_share, ensemble_share;
    double least_gain; // that a fit must show over the kernel
    Trial trial;
} Findings;

typedef struct {
    const Task *task;
    const LearnedSetup *setup;
    Findings *findings;
    double *theta; // of the kernel's logistic model
    float *raw;
    KernelOdds odds[2];
    RowDraw draws[2];
    double totals[2]; // of the drawn rows' weights
    BinnedColumns columns;
    double binned_count; // the rows that were asked for, or 0 if their offsets are out of date
    BinnedRows rows;
    Descent descent;
    Loss loss;
    Arena rows_arena;
} Refiner;

static void refiner_release(Refiner *refiner) {
    arena_release(&refiner->rows_arena);
}

static bool is_refined(const KmmPlan *plan) {
    return plan->kernel == KMM_LEARNED && min_i64(plan->n_train, plan->n_test) >= MIN_ROWS;
}

static double rows_to_draw(const KmmPlan *plan, int side, bool is_trial) {
    const double own = (double)(side ? plan->n_test : plan->n_train),
                 other = (double)(side ? plan->n_train : plan->n_test),
                 useful = fmin(own, MAX_IMBALANCE * other);
    return is_trial ? fmin(useful, fmax(TRIAL_ROWS, TRIAL_SHARE * useful)) : useful;
}

static double all_rows_to_draw(const KmmPlan *plan, bool is_trial) {
    return rows_to_draw(plan, 0, is_trial) + rows_to_draw(plan, 1, is_trial);
}

static void plan_draws(Refiner *refiner, bool is_trial) {
    const Task *task = refiner->task;
    const RandomKey key = random_key(task->plan->seed, "refined rows");
    for (int side = 0; side < 2; side++) {
        RowDraw *draw = &refiner->draws[side];
        *draw = (RowDraw){.cells = task_cells(task, side),
                          .weights = task_cells(task, side)->weights,
                          .key = random_subkey(key, side),
                          .label = (float)side,
                          .find_offsets = find_kernel_odds,
                          .context = &refiner->odds[side]};
        refiner->totals[side] =
            draw_at_most(task->comm, rows_to_draw(task->plan, side, is_trial), draw);
    }
    refiner->odds[0].shift = refiner->odds[1].shift =
        (float)log(refiner->totals[1] / refiner->totals[0]);
}

// Sets the descent to start from this share of the kernel's log odds.
static Status take_rows(Refiner *refiner, bool is_trial, float kernel_share) {
    const double count = all_rows_to_draw(refiner->task->plan, is_trial);
    if (count != refiner->binned_count) {
        plan_draws(refiner, is_trial);
        refiner->binned_count = count;
        arena_release(&refiner->rows_arena);
        TRY(binned_rows_create(refiner->task->job, refiner->columns, refiner->draws, 2,
                               fmin(HELD_OUT_SHARE, MAX_HELD_OUT_ROWS / count),
                               &refiner->rows_arena, &refiner->rows));
        TRY(descent_create(&refiner->rows, &refiner->loss, &refiner->rows_arena,
                           &refiner->descent));
    }
    refiner->descent.offset_share = kernel_share;
    refiner->descent.constant = (1 - kernel_share) * refiner->odds[0].shift;
    return STATUS_OK;
}

static Status run_trial(Refiner *refiner, float kernel_share) {
    const Task *task = refiner->task;
    TRY(take_rows(refiner, true, kernel_share));
    return ensemble_try(task->job, &refiner->descent, random_key(task->plan->seed, "trial"),
                        kernel_share > 0 ? MIN_GAIN / 2 : 0, &refiner->findings->trial);
}

static Status try_on_kernel(Refiner *refiner, bool may_start_afresh, int64_t *next) {
    plan_draws(refiner, true);
    refiner->binned_count = 0;
    TRY(refit_odds(refiner->task->comm, refiner->setup, refiner->draws, refiner->totals,
                   refiner->theta, refiner->raw));
    TRY(take_rows(refiner, true, 0));
    descent_restart(&refiner->descent);
    const double kernel_gain =
        descent_loss(&refiner->descent) - descent_blended_loss(&refiner->descent, 1);
    TRY(run_trial(refiner, 1));
    const double gain = trial_gain(&refiner->findings->trial);
    refiner->findings->least_gain =
        gain >= MIN_GAIN || kernel_gain >= LARGE_KERNEL_GAIN ? MIN_GAIN : 2 * MIN_GAIN;
    const bool is_whole = refiner->binned_count == all_rows_to_draw(refiner->task->plan, false);
    *next = gain < (is_whole ? MIN_PROMISE : MIN_GAIN)           ? NO_GAIN
            : may_start_afresh && gain > MUCH_LEFT * kernel_gain ? TRY_AFRESH
                                                                 : FIT_ON_KERNEL;
    return STATUS_OK;
}

// The kernel has seen the held-out rows that were in its sample, which flatters it by about their
// share of its features.
static double blended_loss(const Refiner *refiner, double kernel_share) {
    const double flattery =
        selected_features(refiner->setup) * refiner->rows.held_out_slots / (2.0 * SLOT_COUNT);
    return descent_blended_loss(&refiner->descent, (float)kernel_share) + kernel_share * flattery;
}

// `gain` is that of the blend over the kernel alone.
static double best_kernel_share(const Refiner *refiner, double *gain) {
    double best = 0, least = blended_loss(refiner, 0);
    for (int k = 1; k * SHARE_STEP <= 1; k++) {
        const double loss = blended_loss(refiner, k * SHARE_STEP);
        if (!(loss < least - 1))
            break;
        best = k * SHARE_STEP;
        least = loss;
    }
    *gain = blended_loss(refiner, 1) - least;
    return best;
}

static Status fit(Refiner *refiner, bool is_afresh, Ensemble *ensemble, int64_t *next) {
    const Task *task = refiner->task;
    Findings *findings = refiner->findings;
    TRY(take_rows(refiner, false, !is_afresh));
    double gain;
    TRY(ensemble_fit(task->job, &refiner->descent, random_key(task->plan->seed, "terms"),
                     &findings->trial, ensemble, &gain));
    findings->kernel_share = is_afresh ? best_kernel_share(refiner, &gain) : 1;
    findings->ensemble_share = is_afresh ? 1 - findings->kernel_share : 1;
    const bool has_lost = gain < findings->least_gain || ensemble_is_empty(ensemble) ||
                          (is_afresh && findings->kernel_share >= LEADING_SHARE);
    *next = !has_lost ? FITTED : is_afresh ? RETRY_ON_KERNEL : NO_GAIN;
    if (*next == FITTED)
        return ensemble_finish(task->job, &refiner->descent,
                               random_key(task->plan->seed, "last terms"), ensemble);
    ensemble->size = (EnsembleSize){0};
    return STATUS_OK;
}

static Status take_steps(Refiner *refiner, int64_t *step, Ensemble *ensemble) {
    const Task *task = refiner->task;
    Arena *lasting = &task->outcome->arena;
    while (*step != NO_GAIN) {
        if (*step >= FIT_AFRESH && !ensemble->leaves) {
            *ensemble = ensemble_alloc(lasting, refiner->columns,
                                       ensemble_room(all_rows_to_draw(task->plan, false)));
            TRY(comm_agree(task->comm, arena_status(lasting)));
            TRY(ensemble_keep(task->job, task_cells(task, 0)->width, ensemble));
        }
        if (*step == FITTED)
            break;
        if (*step == TRY_AFRESH) {
            TRY(run_trial(refiner, 0));
            *step = FIT_AFRESH;
        } else if (*step == TRY_ON_KERNEL || *step == RETRY_ON_KERNEL) {
            TRY(try_on_kernel(refiner, *step == TRY_ON_KERNEL, step));
        } else {
            TRY(fit(refiner, *step == FIT_AFRESH, ensemble, step));
        }
        TRY(job_step(task->job, *step >= FITTED));
    }
    return STATUS_OK;
}

Status refine_kernel(const Task *task, Arena *arena, LearnedSetup *setup) {
    const KmmPlan *plan = task->plan;
    const Design *design = &setup->design;
    Job *job = task->job;
    if (!is_refined(plan))
        return STATUS_OK;
    job_phase(job, "learn more");
    Arena *lasting = &task->outcome->arena;
    int64_t *step = ARENA_ARRAY(arena, int64_t, 1);
    Ensemble *ensemble = ARENA_ARRAY(lasting, Ensemble, 1);
    float *raw = ARENA_ARRAY(arena, float, design->raw_size);
    SCOPED(refiner_release)
    Refiner refiner = {
        task,
        setup,
        ARENA_ARRAY(arena, Findings, 1),
        ARENA_ARRAY(arena, double, design->size),
        raw,
        {kernel_odds(design, task->train, raw, arena), kernel_odds(design, task->test, raw, arena)},
        .loss = logistic_loss()};
    TRY(comm_agree(task->comm, arenas_status(arena, lasting)));
    TRY(binned_columns_fit(
        task->comm, (const RowMatrix *[]){task_cells(task, 0), task_cells(task, 1)}, plan->encoder,
        random_key(plan->seed, "bins"), lasting, &refiner.columns));
    if (refiner.columns.count == 0)
        return STATUS_OK;
    refiner.findings->least_gain = -DBL_MAX;
    *step = setup->fit->term_count > MAX_SIMPLE_TERMS ? TRY_AFRESH : TRY_ON_KERNEL;
    memcpy(refiner.theta, setup->start, design->size * sizeof(double));
    TRY(job_keep_cursor(job, "refine/step", NO_GAIN, step));
    TRY(job_keep(job, "refine/theta", VALUE_DOUBLE, design->size, refiner.theta));
    TRY(JOB_KEEP_STRUCT(job, "refine/findings", VALUE_DOUBLE, refiner.findings));
    design_raw_coefficients(design, refiner.theta, raw);
    TRY(take_steps(&refiner, step, ensemble));
    refiner_release(&refiner);
    if (*step == NO_GAIN)
        return STATUS_OK;
    const Findings *findings = refiner.findings;
    for (int k = 0; k < design->raw_size; k++)
        raw[k] *= (float)findings->kernel_share;
    const Refinement found = {.ensemble = ensemble,
                              .factor = (float)findings->ensemble_share,
                              .raw = raw,
                              .has_kernel_terms = findings->kernel_share > 0};
    TRY(adopt_refinement(task, found, arena, setup));
    return found.has_kernel_terms || setup->refinement->remembers_rows
               ? STATUS_OK
               : keep_only_closing_terms(task, arena, setup);
}

static int columns_of(const KmmPlan *plan) {
    return plan->encoder ? plan->encoder->source_count : plan->width;
}

EnsembleBytes refine_bytes(const KmmPlan *plan, Comm comm, bool is_rich) {
    if (!is_refined(plan))
        return (EnsembleBytes){0};
    const double rows = all_rows_to_draw(plan, !is_rich);
    EnsembleBytes bytes = ensemble_fit_bytes(rows, comm.size, columns_of(plan));
    bytes.work += learned_sample_bytes(plan) + (is_rich ? ensemble_bytes(ensemble_room(rows)) : 0);
    return bytes;
}

// For a row, and for each of its columns, in float64 BLAS operations.
double refine_seconds(const KmmPlan *plan, int ranks, const Rates *rates, bool is_rich) {
    const double columns = fmin(columns_of(plan), 64),
                 each = is_rich ? 1e5 + 5000 * columns : 4000 + 1000 * columns;
    return is_refined(plan) ? all_rows_to_draw(plan, !is_rich) / ranks * each * rates->dense_flop
                            : 0;
}
