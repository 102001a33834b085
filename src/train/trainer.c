#include "train/trainer.h"

#include "train/guard/assessment.h"
#include "train/guard/skill.h"
#include "train/spread.h"

#include <math.h>

static Status keep_ensembles(Job *job, int count, EnsembleTotals *ensembles) {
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

static Status train_members(Loop *loop, int candidates, EnsembleTotals *ensembles) {
    SCOPED_STATE(state, loop->job);
    int64_t member = 0;
    TRY(job_keep_cursor(loop->job, "train/member", loop->plan->members - 1, &member));
    TRY(keep_ensembles(loop->job, candidates, ensembles));
    for (; member < loop->plan->members; member++) {
        TRY(loop_run(loop, member));
        MemberTotals totals[MAX_CANDIDATES];
        TRY(loop_finish(loop, member, ensembles, totals));
        for (int i = 0; i < candidates; i++)
            ensemble_totals_add(&ensembles[i], totals[i]);
        loop->step = 0;
    }
    return STATUS_OK;
}

static Status conclude(Loop *loop, const EnsembleTotals *ensembles, Arena *arena, Model *model,
                       TrainOutcome *outcome) {
    const TrainPlan *plan = loop->plan;
    const Validation *validation = &loop->validation;
    const EnsembleTotals *reference = &ensembles[REFERENCE];
    const ModelPair models = {.matched = &ensembles[ASKED_FOR].model,
                              .reference = plan->guard != GUARD_OFF ? &reference->model : NULL,
                              .matched_loss = ensembles[ASKED_FOR].totals.loss / plan->members,
                              .reference_loss = reference->totals.loss / plan->members};
    if (plan->lambda > 0)
        TRY(assess_matching(loop->job, plan, validation, models, arena, &outcome->matching));
    const EnsembleTotals *chosen = &ensembles[outcome->matching.backed_off ? REFERENCE : ASKED_FOR];
    *model = chosen->model;
    outcome->lambda = outcome->matching.backed_off ? 0 : plan->lambda;
    outcome->steps_kept = llround(chosen->totals.steps / plan->members);
    history_curves(&loop->history, plan->steps, plan->masker.steps, outcome->curves);
    TRY(assess_validation(loop->job, model, validation, chosen->totals.loss / plan->members,
                          &outcome->validation));
    TRY(assess_skill(loop->job, plan, model, validation, &outcome->skill));
    TRY(assess_suspicion(loop->job, plan, model, validation, &outcome->suspected_move));
    if (!method_masks(plan->method) && !plan->is_auto)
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
    job_begin_state(job, plan_state_version(plan));
    Loop loop;
    // Members that are spread have loops of their own, and this one only assesses them.
    Job without_checkpoint = {.comm = job->comm};
    TRY(loop_create(plan->is_spread ? &without_checkpoint : job, &scratch, plan, data, &loop));
    loop.job = job;
    const NetworkSpec *spec = &plan->predictor.spec;
    const int candidates = plan_predictor_count(plan);
    EnsembleTotals ensembles[MAX_CANDIDATES] = {0};
    for (int i = 0; i < candidates; i++)
        ensembles[i].model =
            (Model){.layout = data->layout,
                    .target = data->target,
                    .drifted = data->drifted,
                    .spec = *spec,
                    .members = plan->members,
                    .parameters =
                        ARENA_ARRAY(arena, float, (plan->members * network_spec_parameters(spec)))};
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(plan->is_spread ? spread_train(job, plan, data, ensembles, &loop.history)
                        : train_members(&loop, candidates, ensembles));
    job_phase(job, "assess");
    TRY(conclude(&loop, ensembles, arena, model, outcome));
    previews_take(&loop, previews);
    return STATUS_OK;
}
