// The data-parallel training loop, for any kind of network. A run trains one member of an ensemble:
// first the masker alone, if the plan says so, and then the masker and the predictors batch by
// batch. Functions that return a Status are collective.
#pragma once

#include "model/model.h"
#include "train/guard/validation.h"
#include "train/history.h"
#include "train/objective.h"

// The guard's reference is trained with λ = 0 beside the predictor that was asked for, from the
// same first weights on the same masked batches. So the two differ by matching alone.
enum { ASKED_FOR, REFERENCE, MAX_CANDIDATES };

typedef struct {
    NetworkLearner learner;
    double lambda;
    // Its parameters when its loss on the validation sample was lowest.
    Network best;
    double best_loss;
    int64_t best_step;
} CandidateNetwork;

typedef struct {
    Job *job;
    const TrainPlan *plan;
    const TrainingData *data;
    Masker masker;
    Validation validation;
    Objective objective;
    int candidate_count; // 0 when there is only a masker
    CandidateNetwork candidates[MAX_CANDIDATES];
    int64_t step; // within the run, counting the masker's solo steps
    History history;
} Loop;

// Collective. For all of the plan, before its first loop is created.
Status loop_check_memory(const Job *job, const TrainPlan *plan, const TrainingData *data);

// Keeps its state in the job's checkpoint, so call it after SCOPED_STATE, and do not move the loop.
// The arena owns the buffers.
Status loop_create(Job *job, Arena *arena, const TrainPlan *plan, const TrainingData *data,
                   Loop *loop);

// Goes on from loop->step, with new networks if that is 0, until the masker has taken its own steps
// and the predictors so many. Set it to 0 before the next member.
Status loop_run_to(Loop *loop, int64_t member, int64_t steps);

// The held-out loss, and the step that is kept: of one member, or summed over them.
typedef struct {
    double loss, steps;
} MemberTotals;

// A candidate's finished members.
typedef struct {
    Model model;
    MemberTotals totals;
} EnsembleTotals;

static inline void ensemble_totals_add(EnsembleTotals *ensemble, MemberTotals member) {
    ensemble->totals.loss += member.loss;
    ensemble->totals.steps += member.steps;
}

// After the last step, puts each candidate's network in its ensemble, and gives its totals.
Status loop_finish(Loop *loop, int64_t member, EnsembleTotals *ensembles, MemberTotals *totals);
