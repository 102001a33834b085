#include "train/trainer.h"

#include "train/guard/assessment.h"
#include "train/guard/skill.h"
#include "train/spread.h"
#include "train/trees.h"

#include <math.h>

// A second round follows if the network has this much say, and a later one if the last took this
// share off the held-out loss.
static const double min_network_share = 0.1, min_round_gain = 0.002;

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

// How far a member has come. Its fields are doubles, so that a checkpoint can keep it.
typedef struct {
    double round, loss; // the held-out loss after the round before
} RoundProgress;

// Whether the member, beside any trees, has gained enough in its last round.
static Status judge_round(Loop *loop, Model model, int64_t member, RoundProgress *progress,
                          bool *has_gained) {
    model.parameters += member * network_spec_parameters(&model.spec);
    model.members = 1;
    Blend blend;
    TRY(blend_choose(loop->job, &model, &loop->validation, &blend));
    *has_gained = !loop->validation.is_held_out ||
                  (progress->round == 0 ? blend.network_share >= min_network_share
                                        : blend.loss < (1 - min_round_gain) * progress->loss);
    progress->loss = blend.loss;
    return STATUS_OK;
}

static Status train_members(Loop *loop, int candidates, EnsembleTotals *ensembles) {
    const TrainPlan *plan = loop->plan;
    Job *job = loop->job;
    SCOPED_STATE(state, job);
    int64_t member = 0;
    RoundProgress progress = {0};
    TRY(job_keep_cursor(job, "train/member", plan->members - 1, &member));
    TRY(keep_ensembles(job, candidates, ensembles));
    if (plan->rounds > 1) {
        TRY(JOB_KEEP_STRUCT(job, "train/round", VALUE_DOUBLE, &progress));
        TRY(job_check_state(job, "train/round",
                            progress.round >= 0 && progress.round <= plan->rounds - 1));
    }
    while (member < plan->members) {
        TRY(loop_run_to(loop, member, plan_round_end(plan, (int)progress.round + 1)));
        MemberTotals totals[MAX_CANDIDATES];
        TRY(loop_finish(loop, member, ensembles, totals));
        bool goes_on = progress.round + 1 < plan->rounds;
        if (goes_on)
            TRY(judge_round(loop, ensembles->model, member, &progress, &goes_on));
        progress.round = goes_on ? progress.round + 1 : 0;
        if (goes_on)
            continue;
        for (int i = 0; i < candidates; i++)
            ensemble_totals_add(&ensembles[i], totals[i]);
        loop->step = 0;
        member++;
    }
    return STATUS_OK;
}

// Of the rows that the model learned from, and of the held-out ones for the summary.
static Status count_missing_cells(Loop *loop, Arena *arena, Model *model, TrainOutcome *outcome) {
    const TrainingData *data = loop->data;
    const Examples *rows = &loop->validation.all.examples;
    const int columns = data->layout.column_count;
    double *counts = ARENA_ARRAY(arena, double, columns);
    float *missing = ARENA_ARRAY(arena, float, columns);
    TRY(comm_agree(loop->job->comm, arena_status(arena)));
    MissingRates rates;
    TRY(masker_cover(&loop->masker, loop->validation.key, rows, NULL, counts));
    TRY(masker_missing_rates(&loop->masker, counts, rows->matrix.rows.total, arena, &rates));
    if (method_masks(loop->plan->method) || loop->plan->is_auto)
        outcome->missing = rates;
    for (int c = 0; c < columns; c++)
        missing[c] =
            (float)fmax(data->train_missing[c], counts[c] / (double)rows->matrix.rows.total);
    if (!layout_is_image(&data->layout))
        model->seen = (SeenRows){data->train.matrix.rows.total, missing};
    return STATUS_OK;
}

// Lets the guard choose between the candidates, and the held-out rows blend.
static Status conclude(Loop *loop, const EnsembleTotals *ensembles, Arena *arena,
                       TrainOutcome *outcome) {
    const TrainPlan *plan = loop->plan;
    const Validation *validation = &loop->validation;
    const double members = fmax(plan->members, 1);
    const EnsembleTotals *reference = &ensembles[REFERENCE];
    const ModelPair models = {.matched = &ensembles[ASKED_FOR].model,
                              .reference = plan->guard != GUARD_OFF ? &reference->model : NULL,
                              .matched_loss = ensembles[ASKED_FOR].totals.loss / members,
                              .reference_loss = reference->totals.loss / members};
    if (plan->lambda > 0)
        TRY(assess_matching(loop->job, plan, validation, models, arena, &outcome->matching));
    const EnsembleTotals *chosen = &ensembles[outcome->matching.backed_off ? REFERENCE : ASKED_FOR];
    Model *model = &outcome->judged;
    *model = chosen->model;
    outcome->lambda = outcome->matching.backed_off ? 0 : plan->lambda;
    outcome->steps_kept = llround(chosen->totals.steps / members);
    history_curves(&loop->history, plan->steps, plan->masker.steps, outcome->curves);
    outcome->blend = (Blend){.network_share = 1,
                             .loss = chosen->totals.loss / members,
                             .of_trees = NAN,
                             .of_networks = chosen->totals.loss / members};
    if (model_has_trees(model))
        TRY(blend_choose(loop->job, model, validation, &outcome->blend));
    model->network_share = outcome->blend.network_share;
    TRY(assess_validation(loop->job, model, validation, outcome->blend.loss, &outcome->validation));
    TRY(assess_skill(loop->job, plan, model, validation, arena, &outcome->rehearsal));
    TRY(assess_suspicion(loop->job, plan, model, validation, &outcome->suspected_move));
    return count_missing_cells(loop, arena, model, outcome);
}

Status train_model(Job *job, const TrainPlan *plan, const TrainingData *data, Arena *arena,
                   Model *model, TrainOutcome *outcome, Previews *previews) {
    *outcome = (TrainOutcome){0};
    SCOPED_ARENA(scratch);
    SCOPED_STATE(state, job);
    job_begin_state(job, plan_state_version(plan));
    Loop loop;
    // Members that are spread have loops of their own, and this one only assesses them.
    Job without_checkpoint = {.comm = job->comm, .spool_file = job->spool_file};
    TRY(loop_check_memory(job, plan, data));
    TRY(loop_create(plan->is_spread ? &without_checkpoint : job, &scratch, plan, data, &loop));
    loop.job = job;
    TrainedTrees trees = {0};
    if (arch_has_trees(plan->arch)) {
        // The masker learns first. A resumed job that has its trees has passed this point.
        if (!checkpoint_will_restore(job->comm, &job->checkpoint, "forest/progress"))
            TRY(loop_run_to(&loop, 0, 0));
        TRY(trees_train(job, plan, &loop.validation, arena, &trees));
        outcome->curves[CURVE_TREES] = trees_curve(&trees, &data->target);
    }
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
                        ARENA_ARRAY(arena, float, (plan->members * network_spec_parameters(spec))),
                    .forest = forest_first_member(&trees.forest, &trees.progress)};
    TRY(comm_agree(job->comm, arena_status(arena)));
    if (plan->steps > 0)
        TRY(plan->is_spread ? spread_train(job, plan, data, ensembles, &loop.history)
                            : train_members(&loop, candidates, ensembles));
    job_phase(job, "assess");
    TRY(conclude(&loop, ensembles, arena, outcome));
    *model = outcome->judged;
    model->forest = trees.forest;
    previews_take(&loop, previews);
    return STATUS_OK;
}
