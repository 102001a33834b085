#include "train/trainer.h"

#include "store/json.h"
#include "train/guard/assessment.h"
#include "train/guard/guard.h"
#include "train/loop.h"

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
    const JudgedRows *rows = &loop->validation.all;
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
    TRY(job_keep_count(loop->job, "train/member", &member));
    TRY(keep_ensembles(loop->job, candidates, ensembles));
    for (; member < loop->plan->members; member++) {
        TRY(loop_run(loop, member));
        TRY(finish_member(loop, member, candidates, ensembles));
        loop->step = 0;
    }
    return STATUS_OK;
}

static Status conclude(Loop *loop, const Ensemble *ensembles, Model *model, json_t *summary) {
    const TrainPlan *plan = loop->plan;
    const Validation *validation = &loop->validation;
    const Rivals rivals = {&ensembles[ASKED_FOR].model,
                           plan->guard == GUARD_OFF ? NULL : &ensembles[REFERENCE].model,
                           ensembles[ASKED_FOR].totals.loss / plan->members,
                           ensembles[REFERENCE].totals.loss / plan->members};
    bool backs_off = false;
    if (plan->lambda > 0)
        TRY(assess_matching(loop->job, plan, validation, rivals, &backs_off, summary));
    const Ensemble *chosen = &ensembles[backs_off ? REFERENCE : ASKED_FOR];
    *model = chosen->model;
    json_object_set_new(summary, "lambda", json_number(backs_off ? 0 : plan->lambda));
    json_object_set_new(summary, "steps_kept",
                        json_integer(llround(chosen->totals.steps / plan->members)));
    TRY(assess_validation(loop->job, model, validation, chosen->totals.loss / plan->members,
                          summary));
    if (method_masks(plan->method))
        TRY(assess_masks(&loop->masker, validation, summary));
    json_object_set_new(summary, "history",
                        history_to_json(&loop->history, plan->steps, plan->masker.steps));
    return STATUS_OK;
}

Status train_model(Job *job, const TrainPlan *plan, const TrainingData *data, Arena *arena,
                   Model *model, json_t *summary, Specimens *specimens) {
    SCOPED_ARENA(scratch);
    SCOPED_STATE(state, job);
    Loop loop;
    TRY(loop_create(job, &scratch, plan, data, &loop));
    const NetworkSpec *spec = &plan->predictor.spec;
    const int candidates = plan_predictor_count(plan);
    Ensemble ensembles[MAX_CANDIDATES] = {0};
    for (int i = 0; i < candidates; i++)
        ensembles[i].model =
            (Model){data->layout,
                    data->target,
                    *spec,
                    plan->members,
                    ARENA_ARRAY(arena, float, plan->members *network_spec_parameters(spec)),
                    data->bounds};
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(train_members(&loop, candidates, ensembles));
    job_phase(job, "assess");
    TRY(conclude(&loop, ensembles, model, summary));
    specimens_take(&loop, specimens);
    return STATUS_OK;
}
