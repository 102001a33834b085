#include "train/loop.h"

#include "comm/memory.h"
#include "train/footprint.h"
#include "train/guard/guard.h"
#include "train/mask/learned.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// The last step is kept unless it has overfitted by more than this share of the skill. An earlier
// one is not as well matched, which the task loss cannot show.
static const double max_overfitting = 0.02;

static Status keep_candidate(Job *job, const char *name, CandidateNetwork *candidate) {
    char path[64];
    TRY(learner_keep(job, name, &candidate->learner));
    snprintf(path, sizeof path, "%s/best_parameters", name);
    TRY(job_keep(job, path, VALUE_FLOAT, candidate->best.parameter_count,
                 candidate->best.parameters));
    snprintf(path, sizeof path, "%s/best_loss", name);
    TRY(job_keep(job, path, VALUE_DOUBLE, 1, &candidate->best_loss));
    snprintf(path, sizeof path, "%s/best_step", name);
    return job_keep_count(job, path, &candidate->best_step);
}

static Status create_predictors(Loop *loop, Arena *arena) {
    static const char *const names[MAX_CANDIDATES] = {"train/predictor", "train/reference"};
    const Comm comm = loop->job->comm;
    const TrainPlan *plan = loop->plan;
    const TrainingData *data = loop->data;
    loop->candidate_count = plan_predictor_count(plan);
    for (int i = 0; i < loop->candidate_count; i++)
        loop->candidates[i] =
            (CandidateNetwork){.learner = learner_create(arena, &plan->predictor),
                               .lambda = i == ASKED_FOR ? plan->lambda : 0,
                               .best = network_create(arena, &plan->predictor.spec)};
    loop->objective = (Objective){.comm = comm,
                                  .layout = &data->layout,
                                  .loss = target_loss(&data->target),
                                  .mean_weight = loop->validation.mean_fitted_weight};
    TRY(objective_allocate(arena, &plan->predictor.spec, &plan->matching, plan->batch,
                           plan->test_batch, &loop->objective));
    for (int i = 0; i < loop->candidate_count && i < MAX_CANDIDATES; i++)
        TRY(keep_candidate(loop->job, names[i], &loop->candidates[i]));
    return STATUS_OK;
}

Status loop_check_memory(const Job *job, const TrainPlan *plan, const TrainingData *data) {
    if (plan->steps > 0 || masker_learns(&plan->masker))
        TRY(comm_agree(job->comm, memory_reserve_blas()));
    return memory_check(job->comm, plan_bytes(plan, data, job->comm, 0, job->spool_file),
                        "training with this --batch and these layers");
}

Status loop_create(Job *job, Arena *arena, const TrainPlan *plan, const TrainingData *data,
                   Loop *loop) {
    *loop = (Loop){.job = job, .plan = plan, .data = data};
    TRY(masker_create(job->comm, arena, &plan->masker, data,
                      max_i64(plan->batch, plan->masker.solo_batch),
                      max_i64(plan->test_batch, plan->masker.solo_test_batch), &loop->masker));
    if (masker_learns(&plan->masker))
        TRY(learner_keep(job, "train/masker", masker_learner(&loop->masker)));
    if (plan_has_model(plan))
        TRY(validation_create(job->comm, arena, plan, data, &loop->masker, &loop->validation));
    else
        loop->validation.fitted = subset_of_all(&data->train, random_key(plan->seed, "rows"));
    if (plan->steps > 0)
        TRY(create_predictors(loop, arena));
    TRY(job_keep_cursor(job, "train/step", plan->masker.solo_steps + plan->steps, &loop->step));
    return history_keep(job, &loop->history);
}

static RandomKey member_key(const Loop *loop, const char *purpose, int64_t member) {
    return random_subkey(random_key(loop->plan->seed, purpose), member);
}

static void restart(Loop *loop, int64_t member) {
    if (masker_learns(&loop->plan->masker))
        learner_restart(masker_learner(&loop->masker), member_key(loop, "masker weights", member));
    for (int i = 0; i < loop->candidate_count; i++) {
        learner_restart(&loop->candidates[i].learner, member_key(loop, "weights", member));
        loop->candidates[i].best_loss = INFINITY;
        loop->candidates[i].best_step = 0;
    }
}

static Status report_divergence(const Loop *loop, int64_t step) {
    return FAIL("the loss became NaN or infinite at step %" PRId64 "; try --learning-rate %g%s, "
                "and look for extreme values with mmd_dist inspect",
                step + 1, fmin(loop->plan->predictor.rate / 10, 1e-3),
                loop->plan->lambda > 0 ? " or a smaller --lambda" : "");
}

static Status step_predictors(Loop *loop, int64_t step) {
    const int64_t steps = loop->plan->steps;
    int round = 0;
    while (step >= plan_round_end(loop->plan, round + 1))
        round++;
    const int64_t first = plan_round_end(loop->plan, round),
                  end = plan_round_end(loop->plan, round + 1);
    for (int i = 0; i < loop->candidate_count; i++) {
        CandidateNetwork *candidate = &loop->candidates[i];
        const Optimiser *optimiser = &candidate->learner.optimiser;
        // Each round starts its optimiser and its rate afresh.
        if (step == first)
            memset(optimiser->state, 0, optimiser->state_count * sizeof *optimiser->state);
        const Losses losses =
            objective_gradient(&loop->objective, &candidate->learner, candidate->lambda);
        if (!isfinite(losses.task + losses.mmd2))
            return report_divergence(loop, step);
        learner_update(&candidate->learner, step - first, end - first);
        history_add(&loop->history, i == ASKED_FOR ? CURVE_TASK : CURVE_REFERENCE_TASK, step, steps,
                    losses.task);
        if (candidate->lambda > 0)
            history_add(&loop->history, CURVE_MMD2, step, steps, losses.mmd2);
    }
    return STATUS_OK;
}

static Status look_at_validation(Loop *loop, int64_t step) {
    Network networks[MAX_CANDIDATES];
    double losses[MAX_CANDIDATES];
    for (int i = 0; i < loop->candidate_count; i++)
        networks[i] = loop->candidates[i].learner.network;
    TRY(validation_losses(&loop->validation, &loop->validation.sample, networks,
                          loop->candidate_count, losses));
    for (int i = 0; i < loop->candidate_count; i++) {
        CandidateNetwork *candidate = &loop->candidates[i];
        history_add(&loop->history, i == ASKED_FOR ? CURVE_VALIDATION : CURVE_REFERENCE_VALIDATION,
                    step, loop->plan->steps, losses[i]);
        if (losses[i] < candidate->best_loss) {
            candidate->best_loss = losses[i];
            candidate->best_step = step + 1;
            memcpy(candidate->best.parameters, networks[i].parameters,
                   networks[i].parameter_count * sizeof(float));
        }
    }
    return STATUS_OK;
}

typedef struct {
    Feed train, test;
    RandomKey mask_key;
} Sources;

static Status take_step(Loop *loop, Sources *sources) {
    const TrainPlan *plan = loop->plan;
    const bool masker_moves = loop->step < plan->masker.steps;
    const RandomKey key = random_subkey(sources->mask_key, loop->step);
    Batch train, test = {0};
    Mask mask;
    TRY(feed_get(&sources->train, loop->step, &train));
    if (masker_moves || plan->lambda > 0)
        TRY(feed_get(&sources->test, loop->step, &test));
    if (masker_moves) {
        double mmd2;
        TRY(masker_step(&loop->masker, key, loop->step, &train, &test, &mask, &mmd2));
        history_add(&loop->history, CURVE_MASKER, loop->step, plan->masker.steps, mmd2);
    } else {
        TRY(masker_draw(&loop->masker, key, &train, &mask));
    }
    const int64_t step = loop->step - plan->masker.solo_steps;
    if (step < 0)
        return STATUS_OK;
    objective_set_batch(&loop->objective, &train, mask, &test);
    TRY(step_predictors(loop, step));
    const bool ends_point = history_point(step + 1, plan->steps) > history_point(step, plan->steps);
    return ends_point && loop->validation.sample.weight > 0 ? look_at_validation(loop, step)
                                                            : STATUS_OK;
}

// Steps on batches of one size, from loop->step to `end`, in the masker's own stage or after it.
static Status run_stage(Loop *loop, int64_t member, bool is_solo, int64_t end) {
    const TrainPlan *plan = loop->plan;
    const int64_t batch = is_solo ? plan->masker.solo_batch : plan->batch,
                  test_batch = is_solo ? plan->masker.solo_test_batch : plan->test_batch,
                  first = is_solo ? 0 : plan->masker.solo_steps,
                  steps = is_solo ? plan->masker.solo_steps : plan->steps;
    Job *job = loop->job;
    const Subset test = subset_of_all(&loop->data->test, member_key(loop, "test rows", member));
    const Subset fitted = loop->validation.fitted;
    SCOPED_ARENA(scratch);
    Sources sources = {feed_create(&scratch, job->comm, fitted, batch,
                                   member_key(loop, "training batches", member)),
                       feed_create(&scratch, job->comm, test, test_batch,
                                   member_key(loop, "test batches", member)),
                       member_key(loop, "masks", member)};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    // To report is to wait for the slowest rank once more.
    const int between_reports = 1 + job->comm.size / 8;
    while (loop->step < end) {
        TRY(take_step(loop, &sources));
        const double done = (double)(++loop->step - first) / (double)steps;
        if (loop->step % between_reports == 0 || loop->step == end)
            TRY(job_step(job, ((double)member + done) / fmax(plan->members, 1)));
    }
    return STATUS_OK;
}

Status loop_run_to(Loop *loop, int64_t member, int64_t steps) {
    const int64_t solo_steps = loop->plan->masker.solo_steps;
    if (loop->step == 0)
        restart(loop, member);
    if (loop->step < solo_steps) {
        job_phase(loop->job, "train the masker");
        TRY(run_stage(loop, member, true, solo_steps));
    }
    if (steps == 0)
        return STATUS_OK;
    job_phase(loop->job, "train");
    return run_stage(loop, member, false, solo_steps + steps);
}

Status loop_finish(Loop *loop, int64_t member, EnsembleTotals *ensembles, MemberTotals *totals) {
    const int candidates = loop->candidate_count;
    enum { LAST, BEST, STATES };
    Network networks[MAX_CANDIDATES * STATES] = {0};
    double losses[MAX_CANDIDATES * STATES];
    for (int i = 0; i < candidates; i++) {
        const CandidateNetwork *candidate = &loop->candidates[i];
        networks[i * STATES + LAST] = candidate->learner.network;
        networks[i * STATES + BEST] =
            candidate->best_step > 0 ? candidate->best : candidate->learner.network;
    }
    const ScoredRows *rows = &loop->validation.all;
    TRY(validation_losses(&loop->validation, rows, networks, candidates * STATES, losses));
    for (int i = 0; i < candidates; i++) {
        const int last = i * STATES + LAST, best = i * STATES + BEST;
        const bool overfitted =
            skill_lost(losses[last], losses[best], rows->constant_loss) > max_overfitting;
        const int kept = overfitted ? best : last;
        const int64_t count = networks[kept].parameter_count;
        if (!all_finite(networks[kept].parameters, count) ||
            (rows->weight > 0 && !isfinite(losses[kept])))
            return report_divergence(loop, loop->plan->steps - 1);
        memcpy(ensembles[i].model.parameters + member * count, networks[kept].parameters,
               count * sizeof(float));
        totals[i].loss = losses[kept];
        totals[i].steps = (double)(overfitted ? loop->candidates[i].best_step
                                              : loop->step - loop->plan->masker.solo_steps);
    }
    return STATUS_OK;
}
