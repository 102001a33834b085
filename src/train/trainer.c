#include "train/trainer.h"

#include "train/guard/assessment.h"

#include <math.h>
#include <string.h>

// The last step is kept unless it has overfitted by more than this share of the skill. An earlier
// one is not as well matched, which the task loss cannot show.
static const double max_overfitting = 0.02;

// A candidate's finished members.
typedef struct {
    Model model;
    struct {
        double loss, steps; // sums over the members
    } totals;
} Ensemble;

static Status keep_ensembles(Job *job, int count, Ensemble *ensembles) {
    static const char *const names[MAX_CANDIDATES][2] = {
        {"train/predictor/members", "train/predictor/totals"},
        {"train/reference/members", "train/reference/totals"}};
    for (int i = 0; i < count; i++) {
        const Model *model = &ensembles[i].model;
        TRY(job_keep(job, names[i][0], VALUE_FLOAT,
                     model->members * network_spec_parameters(&model->spec), model->parameters));
        TRY(job_keep(job, names[i][1], VALUE_DOUBLE, 2, &ensembles[i].totals));
    }
    return STATUS_OK;
}

static Status finish_member(Loop *loop, int64_t member, int candidates, Ensemble *ensembles) {
    enum { LAST, BEST, STATES };
    Network networks[MAX_CANDIDATES * STATES];
    double losses[MAX_CANDIDATES * STATES];
    for (int i = 0; i < candidates; i++) {
        const Candidate *candidate = &loop->candidates[i];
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
            return loop_report_divergence(loop, loop->plan->steps - 1);
        memcpy(ensembles[i].model.parameters + member * count, networks[kept].parameters,
               count * sizeof(float));
        ensembles[i].totals.loss += losses[kept];
        ensembles[i].totals.steps +=
            (double)(overfitted ? loop->candidates[i].best_step : loop->plan->steps);
    }
    return STATUS_OK;
}

static Status train_members(Loop *loop, int candidates, Ensemble *ensembles) {
    SCOPED_STATE(state, loop->job);
    int64_t member = 0;
    TRY(job_keep_cursor(loop->job, "train/member", loop->plan->members - 1, &member));
    TRY(keep_ensembles(loop->job, candidates, ensembles));
    for (; member < loop->plan->members; member++) {
        TRY(loop_run(loop, member));
        TRY(finish_member(loop, member, candidates, ensembles));
        loop->step = 0;
    }
    return STATUS_OK;
}

static Status conclude(Loop *loop, const Ensemble *ensembles, Arena *arena, Model *model,
                       TrainOutcome *outcome) {
    const TrainPlan *plan = loop->plan;
    const Validation *validation = &loop->validation;
    const ModelPair models = {.matched = &ensembles[ASKED_FOR].model,
                              .reference =
                                  plan->guard == GUARD_OFF ? NULL : &ensembles[REFERENCE].model,
                              .matched_loss = ensembles[ASKED_FOR].totals.loss / plan->members,
                              .reference_loss = ensembles[REFERENCE].totals.loss / plan->members};
    if (plan->lambda > 0)
        TRY(assess_matching(loop->job, plan, validation, models, arena, &outcome->matching));
    const Ensemble *chosen = &ensembles[outcome->matching.backed_off ? REFERENCE : ASKED_FOR];
    *model = chosen->model;
    outcome->lambda = outcome->matching.backed_off ? 0 : plan->lambda;
    outcome->steps_kept = llround(chosen->totals.steps / plan->members);
    history_curves(&loop->history, plan->steps, plan->masker.steps, outcome->curves);
    TRY(assess_validation(loop->job, model, validation, chosen->totals.loss / plan->members,
                          &outcome->validation));
    if (!method_masks(plan->method))
        return STATUS_OK;
    const Examples *rows = &validation->all.examples;
    double *counts = ARENA_ARRAY(arena, double, loop->data->layout.column_count);
    TRY(comm_agree(loop->job->comm, arena_status(arena)));
    TRY(masker_cover(&loop->masker, validation->key, rows, NULL, counts));
    return masker_missing_rates(&loop->masker, counts, rows->matrix.rows.total, arena,
                                &outcome->missing);
}

Status train_model(Job *job, const TrainPlan *plan, const TrainingData *data, Arena *arena,
                   Model *model, TrainOutcome *outcome, Previews *previews) {
    *outcome = (TrainOutcome){0};
    SCOPED_ARENA(scratch);
    SCOPED_STATE(state, job);
    Loop loop;
    TRY(loop_create(job, &scratch, plan, data, &loop));
    const NetworkSpec *spec = &plan->predictor.spec;
    const int candidates = plan_predictor_count(plan);
    Ensemble ensembles[MAX_CANDIDATES] = {0};
    for (int i = 0; i < candidates; i++)
        ensembles[i].model =
            (Model){.layout = data->layout,
                    .target = data->target,
                    .spec = *spec,
                    .members = plan->members,
                    .parameters =
                        ARENA_ARRAY(arena, float, (plan->members * network_spec_parameters(spec))),
                    .bounds = data->bounds};
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(train_members(&loop, candidates, ensembles));
    job_phase(job, "assess");
    TRY(conclude(&loop, ensembles, arena, model, outcome));
    previews_take(&loop, previews);
    return STATUS_OK;
}
