#include "estimate/estimates.h"

#include "comm/memory.h"
#include "estimate/cell_means.h"
#include "estimate/intervals.h"
#include "estimate/quantiles.h"
#include "stats/distributions.h"

#include <string.h>

// The models of so many outcomes are fitted at once, if there are ranks for all their folds.
enum { MAX_BATCH = 32 };

static const double FEW_BEYOND = 5;

// Events in an arm, below which an effect on a share is far from normal.
static const double FEW_EVENTS = 30;

// One statistic of one outcome: each arm's, and each arm's less the control's.
typedef struct {
    Estimate means[MAX_ARMS], effects[MAX_ARMS];
    Uncertainty of_means[MAX_ARMS], of_effects[MAX_ARMS];
    Events events[MAX_ARMS];
} Statistic;

typedef struct {
    Estimator estimator;
    const Study *study;
    int arm_count, control; // of those with outcomes; -1 without a treatment
    float *errors[2];       // of the arm in hand, and of the control
    Statistic *statistic;
    Estimates *estimates;
    Distribution *distribution;
    Loan *loans; // of each arm, for the outcome in hand; they move its quantiles as its mean
    Arena lifts;
} Work;

static Estimate blank_estimate(const Study *study, const Outcome *outcome, int a, double quantile) {
    return (Estimate){.outcome = outcome,
                      .arm = study->arms[a].name,
                      .outcome_index = (int)(outcome - study->outcomes->of),
                      .arm_index = a,
                      .quantile = quantile};
}

static Status measure_arm(const Work *work, const ArmMean *mean, const float *errors,
                          Uncertainty *uncertainty) {
    const Draws *draws = &work->estimator.draws;
    Spread spread;
    TRY(draws_spread(draws, (const float *[]){errors, NULL}, (double[]){mean->unit, 0}, &spread));
    *uncertainty = uncertainty_of(draws, spread, mean, 1);
    return STATUS_OK;
}

// Woodruff's interval turns one for the share below the quantile into one for the value.
static void turn_into_quantile(const Work *work, int a, ArmMean *mean) {
    const Comm comm = work->estimator.job->comm;
    Estimate *e = &work->statistic->means[a];
    Uncertainty *u = &work->statistic->of_means[a];
    const double level = e->quantile;
    e->weighted = find_quantile(
        comm, (WeightedColumn){work->study, e->outcome, a, UNDER_FITTED_WEIGHTS}, level);
    e->unweighted =
        find_quantile(comm, (WeightedColumn){work->study, e->outcome, a, UNDER_OWN_WEIGHTS}, level);
    e->interval = (Interval){NAN, NAN};
    if (isnan(u->se))
        return;
    // So few rows lie beyond an extreme quantile that their own spread says too little.
    const double binomial = sqrt(level * (1 - level) / u->draws);
    const bool is_extreme = fmin(level, 1 - level) * u->draws < FEW_BEYOND;
    const double t = student_t_975(u->dof),
                 reach = t * (is_extreme ? fmax(u->se, binomial) : u->se);
    double ends[2];
    distribution_invert(work->distribution, 2, (double[]){level - reach, level + reach}, ends);
    e->interval = (Interval){fmin(ends[0], e->value), fmax(ends[1], e->value)};
    const double se = (e->interval.high - e->interval.low) / (2 * t),
                 slope = u->se > 0 ? se / u->se : 0;
    u->se = se, u->tail_share = 0;
    mean->unit = -slope;
    mean->residual_variance *= square(slope), mean->weighted_variance *= square(slope);
    mean->more_variance = slope > 0 ? mean->more_variance * square(slope) : square(se);
}

static Status find_effect(const Work *work, int a, const ArmMean means[2]) {
    Statistic *s = work->statistic;
    const Estimate *arm = &s->means[a], *control = &s->means[work->control];
    const Draws *draws = &work->estimator.draws;
    Spread spread;
    TRY(draws_spread(draws, (const float *[]){work->errors[0], work->errors[1]},
                     (double[]){means[0].unit, -means[1].unit}, &spread));
    s->of_effects[a] = uncertainty_of(draws, spread, means, 2);
    Estimate *e = &s->effects[a];
    *e = blank_estimate(work->study, arm->outcome, a, arm->quantile);
    e->unweighted = arm->unweighted - control->unweighted;
    e->weighted = arm->weighted - control->weighted;
    e->weighted_se = hypot(arm->weighted_se, control->weighted_se);
    e->doubt = hypot(arm->doubt, control->doubt);
    e->held_back = arm->held_back - control->held_back;
    e->tail_index = fmax(arm->tail_index, control->tail_index);
    e->missing_share = fmax(arm->missing_share, control->missing_share);
    e->unseen_share = fmax(arm->unseen_share, control->unseen_share);
    e->unseen_reach = fmax(arm->unseen_reach, control->unseen_reach);
    e->cells = fmin(arm->cells, control->cells);
    return STATUS_OK;
}

static void lend(const Work *work, int a, Loan loan) {
    Statistic *s = work->statistic;
    s->of_means[a] = uncertainty_widened(s->of_means[a], loan);
    for (int other = 0; other < work->arm_count && work->control >= 0; other++)
        if (other != work->control && (a == other || a == work->control))
            s->of_effects[other] = uncertainty_widened(s->of_effects[other], loan);
}

static void borrow_variances(const Work *work, const Clustering *clusterings) {
    Statistic *s = work->statistic;
    for (int a = 0; a < work->arm_count; a++) {
        Estimate *e = &s->means[a];
        const bool is_mean = isnan(e->quantile);
        if (is_mean)
            work->loans[a] = borrow_between_clusters(clusterings, work->arm_count, a);
        const Loan loan = work->loans[a];
        e->clusters = loan.dof > 0 ? clusterings[a].clusters : 0;
        e->lacks_spread = loan.is_unknown, e->has_few_events = s->events[a].is_rare;
        lend(work, a, loan);
        lend(work, a, (Loan){.variance = square(s->events[a].step), .dof = INFINITY});
        if (is_mean || !(loan.variance > 0))
            continue;
        const double reach = student_t_975(loan.dof) * sqrt(loan.variance);
        e->interval = (Interval){e->value - hypot(e->value - e->interval.low, reach),
                                 e->value + hypot(e->interval.high - e->value, reach)};
    }
}

// The control goes first, as every effect needs its errors.
static Status find_statistic(const Work *work, const CrossFit *fit, double quantile) {
    Statistic *s = work->statistic;
    ArmMean means[2];
    Clustering clusterings[MAX_ARMS];
    for (int turn = 0; turn < work->arm_count; turn++) {
        const int a = work->control < 0 ? turn : (work->control + turn) % work->arm_count;
        const int slot = a == work->control;
        ArmMean *mean = &means[slot];
        TRY(isnan(quantile) ? arm_mean_find(&work->estimator, fit, a, work->errors[slot], mean)
                            : arm_quantile_find(&work->estimator, fit, a, quantile,
                                                work->distribution, work->errors[slot], mean));
        TRY(measure_arm(work, mean, work->errors[slot], &s->of_means[a]));
        Estimate *e = &s->means[a];
        *e = blank_estimate(work->study, fit->response.outcome, a, quantile);
        e->unweighted = mean->unweighted, e->weighted = mean->weighted, e->value = mean->value;
        if (!isnan(quantile))
            turn_into_quantile(work, a, mean);
        e->tail_index = mean->tail_index, e->doubt = mean->doubt, e->held_back = mean->held_back;
        e->missing_share = mean->missing_share, e->weighted_se = sqrt(mean->weighted_variance);
        e->unseen_share = work->estimator.unseen[a];
        e->unseen_reach = isnan(quantile) ? e->unseen_share * mean->deviation : 0;
        e->cells = work->study->has_cell_means ? mean->draws : 0;
        clusterings[a] = mean->clustering, s->events[a] = mean->events;
        if (work->control >= 0 && a != work->control)
            TRY(find_effect(work, a, means));
    }
    borrow_variances(work, clusterings);
    return STATUS_OK;
}

static void complete(const Study *study, Uncertainty uncertainty, Estimate *e) {
    const double population = study->population > 0 && isnan(e->quantile) ? study->population : NAN;
    e->se = uncertainty.se, e->tail_share = e->outcome->is_share ? 0 : uncertainty.tail_share;
    e->imbalance = e->weighted - e->value;
    e->interval.low += fmin(e->held_back, 0), e->interval.high += fmax(e->held_back, 0);
    e->total = population * e->value;
    e->total_interval = (Interval){population * e->interval.low, population * e->interval.high};
}

static void list_statistic(const Work *work, Statistic *s) {
    Estimates *list = work->estimates;
    const bool is_share = s->means->outcome->is_share, is_mean = isnan(s->means->quantile);
    for (int a = 0; a < work->arm_count; a++) {
        Estimate *e = &s->means[a];
        if (e->has_few_events)
            e->interval =
                interval_of_events(e->value, e->outcome->usual, s->events[a].step, s->of_means[a]);
        else if (is_mean)
            e->interval = is_share ? interval_of_share(e->value, e->weighted, s->of_means[a])
                                   : interval_of_mean(e->value, s->of_means[a]);
        complete(work->study, s->of_means[a], e);
        *(list->are_effects ? &list->means[list->mean_count++] : &list->of[list->count++]) = *e;
    }
    for (int a = 0; a < work->arm_count && list->are_effects; a++) {
        if (a == work->control)
            continue;
        const Estimate *arm = &s->means[a], *control = &s->means[work->control];
        Estimate *e = &s->effects[a];
        e->value = arm->value - control->value;
        e->arm_means[0] = control->value, e->arm_means[1] = arm->value;
        e->clusters = arm->clusters > 0 ? arm->clusters : control->clusters;
        e->lacks_spread = arm->lacks_spread || control->lacks_spread;
        e->has_few_events = arm->has_few_events || control->has_few_events;
        const bool is_rare =
            is_share && fmin(fmin(arm->value, 1 - arm->value) * s->of_means[a].draws,
                             fmin(control->value, 1 - control->value) *
                                 s->of_means[work->control].draws) < FEW_EVENTS;
        e->interval = is_rare || e->has_few_events
                          ? interval_of_difference(arm, control, s->of_effects[a].se)
                          : interval_of_mean(e->value, s->of_effects[a]);
        complete(work->study, s->of_effects[a], e);
        list->of[list->count++] = *e;
    }
}

// Each level has a model of its own, so the shares of a category must be made to add up.
static void list_means(const Work *work, Statistic *statistics, int count) {
    for (int a = 0; a < work->arm_count && statistics->means->outcome->is_share; a++) {
        double sum = 0;
        for (int k = 0; k < count; k++)
            sum += statistics[k].means[a].value = clip(statistics[k].means[a].value, 0, 1);
        for (int k = 0; k < count && statistics->means->outcome->level && sum > 0; k++)
            statistics[k].means[a].value /= sum;
    }
    for (int k = 0; k < count; k++)
        list_statistic(work, &statistics[k]);
}

// `statistics` has one for each level of the column.
static Status take_outcome(Work *work, const CrossFit *fit, Statistic *statistics) {
    const Outcomes *outcomes = work->study->outcomes;
    const Outcome *outcome = fit->response.outcome, *next = outcome + 1;
    if (outcome->code == 0) {
        arena_release(&work->lifts);
        TRY(estimator_find_lifts(&work->estimator, &fit->response, &work->lifts));
    }
    work->statistic = &statistics[outcome->code];
    TRY(find_statistic(work, fit, NAN));
    if (next == outcomes->of + outcomes->count || next->code == 0)
        list_means(work, statistics, outcome->code + 1);
    const NumberList *quantiles = &work->study->options->quantiles;
    for (int q = 0; q < quantiles->count && !outcome->is_share; q++) {
        TRY(find_statistic(work, fit, quantiles->values[q]));
        list_statistic(work, work->statistic);
    }
    Job *job = work->estimator.job;
    TRY(job_spool_status(job));
    return comm_agree(job->comm, job_poll(job, (double)(next - outcomes->of) / outcomes->count));
}

static Status take_batch(Work *work, int first, int count, Statistic *statistics) {
    const Job *job = work->estimator.job;
    SCOPED_ARENA(scratch);
    CrossFit *fits = ARENA_ARRAY(&scratch, CrossFit, count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int k = 0; k < count; k++) {
        fits[k] = (CrossFit){&work->estimator.sample,
                             .response = {.outcome = &work->study->outcomes->of[first + k]}};
        response_measure(job->comm, work->study, &fits[k].response);
    }
    TRY(cross_fits_make(job, fits, count, &scratch));
    for (int k = 0; k < count; k++)
        TRY(take_outcome(work, &fits[k], statistics));
    return STATUS_OK;
}

// Some outcomes in a row, whose rows are draws of one kind.
static Status take_outcomes(Job *job, Work *work, int first, int end, Statistic *statistics) {
    Estimates *estimates = work->estimates;
    SCOPED_ARENA(scratch);
    TRY(estimator_create(job, work->study, &scratch, &work->estimator));
    const Draws *draws = &work->estimator.draws;
    estimates->lone_strata = draws->lone_strata;
    estimates->draws = draws->with_outcome - draws->used_strata + draws->lone_strata;
    for (int slot = 0; slot <= estimates->are_effects; slot++)
        work->errors[slot] = ARENA_ARRAY(&scratch, float, draws->count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    const int batch =
        (int)min_i64(divide_up(job->comm.size, MAX_FOLDS) + (job->comm.size > 1), MAX_BATCH);
    for (; first < end; first += batch)
        TRY(take_batch(work, first, (int)min_i64(batch, end - first), statistics));
    return STATUS_OK;
}

static void work_release(Work *work) {
    arena_release(&work->lifts);
}

Status estimates_compute(Job *job, const Study *study, Arena *arena, Estimates *estimates) {
    const Outcomes *outcomes = study->outcomes;
    job_phase(job, "estimates");
    SCOPED_ARENA(scratch);
    Study in_hand = *study;
    Loan loans[MAX_ARMS] = {0};
    SCOPED(work_release) Work work = {.study = &in_hand, .estimates = estimates, .loans = loans};
    int levels = 1;
    for (int k = 0; k < outcomes->count; k++)
        levels = (int)max_i64(levels, outcomes->of[k].code + 1);
    for (int a = 0; a < study->arm_count; a++)
        work.arm_count += study->arms[a].cells != NULL;
    work.control = work.arm_count > 1 ? study->control : -1;
    const int room = outcomes->count * (1 + study->options->quantiles.count) * work.arm_count;
    *estimates = (Estimates){.of = ARENA_ARRAY(arena, Estimate, room),
                             .means = ARENA_ARRAY(arena, Estimate, room),
                             .are_effects = work.arm_count > 1,
                             .interval = study->options->interval,
                             .population = study->population,
                             .target_left_out = study->target_left_out};
    TRY(comm_agree(job->comm, memory_reserve_blas()));
    work.distribution = ARENA_ARRAY(&scratch, Distribution, 1);
    Statistic *statistics = ARENA_ARRAY(&scratch, Statistic, levels);
    bool *holds_means = ARENA_ARRAY(&scratch, bool, outcomes->count);
    TRY(comm_agree(job->comm, arenas_status(arena, &scratch)));
    for (int k = 0; k < outcomes->count; k++)
        TRY(outcome_holds_means(job->comm, study, &outcomes->of[k], &holds_means[k]));
    for (int first = 0, end = 0; first < outcomes->count; first = end) {
        in_hand.has_cell_means = holds_means[first];
        while (end < outcomes->count && holds_means[end] == holds_means[first])
            end++;
        TRY(take_outcomes(job, &work, first, end, statistics));
    }
    return STATUS_OK;
}

// A row has a prediction, a lift and two errors, and a cluster has its sums where they are sent,
// received and added. The sample is held as cells, as values and as bins, and the last two again
// for a fold.
double estimates_bytes(StudySize size) {
    const int width = size.encoder->source_count;
    const double sampled = outcome_sample_rows(size.rows, width, size.outcomes->count),
                 columns = fmin(width, MAX_BINNED_COLUMNS),
                 plain = fmin(encoder_level_features(size.encoder), MAX_PLAIN_TERMS);
    return 16 * size.own_rows + 100 * size.own_clusters +
           sampled * (4.0 * width + 16 * columns + 8.0 * size.outcomes->column_count) +
           outcome_model_bytes(sampled, plain);
}

double estimates_seconds(StudySize size, int statistics, int ranks) {
    static const double FITTED_CELL = 7e-7, ROW = 3e-8, CELL = 1e-9;
    const int width = size.encoder->source_count, outcomes = size.outcomes->count;
    const double columns = fmin(width, MAX_BINNED_COLUMNS),
                 fitting = FITTED_CELL * outcome_sample_rows(size.rows, width, outcomes) * columns;
    return outcomes * (fitting / fmin(ranks, outcomes * MAX_FOLDS) +
                       statistics * size.own_rows * (ROW + CELL * columns));
}
