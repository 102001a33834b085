// Weights for the first of two encoded tables. Nothing here reads a file or sets a verdict, so kmm,
// its treatments and train all call it. Functions are collective.
#pragma once

#include "commands/kmm/exact_means.h"
#include "commands/shared/run.h"
#include "judge/diagnostics.h"

// Two tables, and the options with every choice made.
typedef struct {
    EncodedPair pair;
    KmmOptions options;
    KmmPlan plan;
    bool matches_means; // --balance means, for the caller to set
} Weighing;

// Apart from `weigh`, since a checkpoint and a dry run need the choices before the work. It borrows
// the frames, which share an encoder for a kernel or for pixels. The arena owns their views.
Status weigh_plan(Job *job, const KmmOptions *options, const Frame *train, const Frame *test,
                  Arena *arena, Weighing *weighing);

// The same tables the other way round, under the same bandwidths. Local.
Status weigh_plan_reverse(const Weighing *weighing, Weighing *reverse);

// Other frames of the same encoder, under the same bandwidths and centre.
Status weigh_plan_like(Comm comm, const Weighing *like, const Frame *train, const Frame *test,
                       Arena *arena, Weighing *weighing);

// Local. The plan for a training and a test table of other sizes, but for its cells.
Status weigh_plan_sizes(const Weighing *like, const int64_t sizes[2], KmmPlan *plan);

// Local. What a rank needs to learn from all the rows, and to check the weights in the same way.
EnsembleBytes weigh_learning_bytes(const KmmPlan *plan, const EncodedPair *pair, Comm comm,
                                   bool is_rich);

// Adds to a dry run's forecast these weighings of one pair of tables, and their diagnosis.
Status weigh_forecast(Run *run, const Weighing *weighings, int count);

// Declare as `SCOPED(weights_release) Weights weights = {0};`.
typedef struct {
    double *values; // for this rank's rows of the first table
    KmmOutcome outcome;
    ExactMeans means;
    Arena arena;
} Weights;

void weights_release(Weights *weights);

// A solve that stops short is no failure here; see kmm_require_convergence.
Status weigh(Job *job, const Weighing *weighing, Weights *weights);

// Its first step, for weights that the caller holds: all but --balance means.
Status weigh_solve(Job *job, const Weighing *weighing, double *weights, KmmOutcome *outcome);

// How well these weights for pair->train balance the pair. The arena owns the result's arrays.
Status weights_diagnose(Job *job, const KmmPlan *plan, const EncodedPair *pair,
                        const double *weights, Arena *arena, Diagnosis *diagnosis);
