#include "commands/kmm/weigh.h"

#include "commands/kmm/cells.h"
#include "judge/outliers.h"
#include "kmm/methods.h"

Status weigh_plan(Job *job, const KmmOptions *options, const Frame *train, const Frame *test,
                  Arena *arena, Weighing *weighing) {
    const Encoder *encoder = train->encoder;
    KmmPlan *plan = &weighing->plan;
    weighing->options = *options;
    job_phase(job, "bandwidth");
    TRY(kmm_plan(options, train->cells.rows.total, test->cells.rows.total,
                 (KmmWidth){encoder->feature_count, encoder_level_features(encoder)}, plan));
    plan->encoder = encoder;
    plan->cells[0] = &train->cells;
    plan->cells[1] = &test->cells;
    if (encoder->purpose != ENCODE_PIXELS)
        TRY(note_extreme_values(job, train, test, plan->kernel == KMM_GAUSSIAN));
    return encoded_pair_create(job, train, test, options->seed, &plan->bandwidths, arena,
                               &weighing->pair);
}

Status weigh_plan_sizes(const Weighing *like, const int64_t sizes[2], KmmPlan *plan) {
    const KmmWidth width = {like->plan.width, like->plan.level_features};
    TRY(kmm_plan(&like->options, sizes[0], sizes[1], width, plan));
    plan->bandwidths = like->plan.bandwidths;
    plan->encoder = like->plan.encoder;
    return STATUS_OK;
}

static Status plan_pair(const Weighing *like, EncodedPair pair, Weighing *weighing) {
    const int64_t sizes[] = {pair.train->rows.total, pair.test->rows.total};
    *weighing =
        (Weighing){.pair = pair, .options = like->options, .matches_means = like->matches_means};
    TRY(weigh_plan_sizes(like, sizes, &weighing->plan));
    weighing->plan.cells[0] = &pair.frames[0]->cells;
    weighing->plan.cells[1] = &pair.frames[1]->cells;
    return STATUS_OK;
}

Status weigh_plan_reverse(const Weighing *weighing, Weighing *reverse) {
    EncodedPair pair = weighing->pair;
    pair.frames[0] = weighing->pair.frames[1], pair.train = weighing->pair.test;
    pair.frames[1] = weighing->pair.frames[0], pair.test = weighing->pair.train;
    return plan_pair(weighing, pair, reverse);
}

Status weigh_plan_like(Comm comm, const Weighing *like, const Frame *train, const Frame *test,
                       Arena *arena, Weighing *weighing) {
    EncodedPair pair = like->pair;
    pair.frames[0] = train, pair.frames[1] = test;
    RowMatrix *views = ARENA_ARRAY(arena, RowMatrix, 2);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int side = 0; side < 2; side++)
        views[side] =
            frame_features(pair.frames[side], (FeatureView){.centre = pair.centre}, arena);
    TRY(comm_agree(comm, arena_status(arena)));
    pair.train = &views[0], pair.test = &views[1];
    return plan_pair(like, pair, weighing);
}

static DiagnosisPlan diagnosis_plan(const KmmPlan *plan, const double *weights) {
    return (DiagnosisPlan){.weights = weights,
                           .bound = plan->bound,
                           .bandwidths = &plan->bandwidths,
                           .is_quick = plan->kernel == KMM_LEARNED};
}

EnsembleBytes weigh_learning_bytes(const KmmPlan *plan, const EncodedPair *pair, Comm comm,
                                   bool is_rich) {
    const EnsembleBytes fit = refine_bytes(plan, comm, is_rich),
                        check = shift_left_bytes(comm, pair, plan->kernel == KMM_LEARNED);
    return (EnsembleBytes){fmax(fit.work, check.work), fmax(fit.spooled, check.spooled)};
}

static double learning_peak(const Run *run, const Weighing *weighing, bool is_rich) {
    const EnsembleBytes bytes = weigh_learning_bytes(
        &weighing->plan, &weighing->pair, (Comm){.size = (int)run->planned_ranks}, is_rich);
    return bytes.work + (run->job.spool_file ? 0 : bytes.spooled);
}

Status weigh_forecast(Run *run, const Weighing *weighings, int count) {
    const KmmPlan *plan = &weighings->plan;
    const EncodedPair *pair = &weighings->pair;
    const Comm planned = {.size = (int)run->planned_ranks};
    Rates rates;
    Phase phases[KMM_FORECAST_PHASES], more[KMM_FORECAST_PHASES];
    TRY(kmm_calibrate(run->job.comm, plan, pair->train, pair->test, &rates));
    kmm_forecast(plan, planned.size, &rates, phases);
    double bytes = fmax(kmm_bytes_needed(plan, planned),
                        diagnosis_bytes(planned, pair, diagnosis_plan(plan, NULL)));
    for (int w = 1; w < count; w++) {
        kmm_forecast(&weighings[w].plan, planned.size, &rates, more);
        for (int i = 0; i < KMM_FORECAST_PHASES; i++)
            phases[i].seconds += more[i].seconds;
        bytes = fmax(bytes, kmm_bytes_needed(&weighings[w].plan, planned));
    }
    const double weights = 8 * (double)divide_up(plan->n_train, planned.size);
    run_forecast(run, weights + fmax(bytes, learning_peak(run, weighings, false)), phases,
                 LENGTH_OF(phases));
    const double more_seconds = count * refine_seconds(plan, planned.size, &rates, true);
    if (more_seconds > 0)
        run_forecast_rich(run, weights + fmax(bytes, learning_peak(run, weighings, true)),
                          more_seconds);
    return STATUS_OK;
}

void weights_release(Weights *weights) {
    kmm_outcome_release(&weights->outcome);
    arena_release(&weights->arena);
}

Status weigh_solve(Job *job, const Weighing *weighing, double *weights, KmmOutcome *outcome) {
    const EncodedPair *pair = &weighing->pair;
    const KmmPlan *plan = &weighing->plan;
    SCOPED_ARENA(scratch);
    SpreadCells cells = {0};
    if (plan->kernel == KMM_LEARNED && plan->method == KMM_EXACT)
        TRY(cells_spread(job, pair, &scratch, &cells));
    if (!cells.is_spread)
        return kmm_solve(job, plan, pair->train, pair->test, weights, outcome);
    double *of_pieces = ARENA_ARRAY(&scratch, double, cells.frames[0].cells.rows.count);
    Weighing spread;
    TRY(weigh_plan_like(job->comm, weighing, &cells.frames[0], &cells.frames[1], &scratch,
                        &spread));
    TRY(kmm_solve(job, &spread.plan, spread.pair.train, spread.pair.test, of_pieces, outcome));
    outcome->log_odds[0] = outcome->log_odds[1] = (RowMatrix){0};
    return cells_join_weights(&cells, pair->train, of_pieces, weights);
}

Status weigh(Job *job, const Weighing *weighing, Weights *weights) {
    const EncodedPair *pair = &weighing->pair;
    const KmmPlan *plan = &weighing->plan;
    weights->values = ARENA_ARRAY(&weights->arena, double, pair->train->rows.count);
    TRY(comm_agree(job->comm, arena_status(&weights->arena)));
    TRY(weigh_solve(job, weighing, weights->values, &weights->outcome));
    if (!weighing->matches_means)
        return STATUS_OK;
    return exact_means_match(job, plan, pair, weights->values, &weights->arena, &weights->means);
}

Status weights_diagnose(Job *job, const KmmPlan *plan, const EncodedPair *pair,
                        const double *weights, Arena *arena, Diagnosis *diagnosis) {
    job_phase(job, "diagnostics");
    return diagnosis_measure(job->comm, pair, diagnosis_plan(plan, weights), arena, diagnosis);
}
