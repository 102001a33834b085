// A response's models, each of which was fitted without one fold, and their predictions for all the
// rows. One model serves every arm, and learns where they differ.
#pragma once

#include "estimate/model/fit.h"
#include "estimate/sample.h"
#include "stats/fixed_sum.h"

typedef struct {
    OutcomeModel model;
    float constants[MAX_ARMS]; // under which every fold's model has the arm's mean on the sample
    float curved_shifts[MAX_ARMS]; // how far the weights move the mean of its curves
} FoldModel;

typedef struct {
    const OutcomeSample *sample;
    Response response;
    int first_rank;                       // the folds are fitted on the ranks from here on
    FoldModel *folds;                     // [fold_count]
    ModelPrecision precisions[MAX_FOLDS]; // on their ranks
    float *responses, *residuals;         // [sample->count], NaN if missing; out of fold
    // In each arm, the jackknife's variance of a row's prediction. A flexible model's squared bias
    // is of that order too.
    double instability[MAX_ARMS];
} CrossFit;

// Collective. Fits several that have their first two fields, with their folds shared among the
// ranks. The arena owns the arrays.
Status cross_fits_make(const Job *job, CrossFit *fits, int count, Arena *arena);

// Each fold's sums over the rows that it predicts: of their weights, and then of each term. A set
// is TERM_SUMS for each fold.
enum { TERM_SUMS = 1 + MAX_MODEL_TERMS };

// Gives rows their weights in two sets of sums, on a scale of about 1: as the target, and as the
// arm's stand-ins for it.
typedef void WeighRows(const void *context, int arm, int64_t first, int count, double *as_target,
                       double *as_stand_ins);

typedef struct {
    int arm, as_arm;  // whose rows, and under which arm's model
    bool is_averaged; // over the folds' models, in place of each row's own
    WeighRows *weigh; // or NULL, for no sums
    const void *context;
    FixedSums *sums; // [2][fold_count][TERM_SUMS], and one more
    // That last sum gets what the limits on columns and predictions hold back from the target's sum
    // of predictions, less what they hold back from the stand-ins'.
    bool sums_held_back;
} Prediction;

// Collective. Fills fits[] for this rank's rows of the arm.
Status cross_fit_predict(const Job *job, const CrossFit *fit, Prediction prediction, float *fits);

// Collective. From such sums, with weights that add up to 1 in each set: how far each sampled row's
// response moves the predictions' mean under each. Fills pulls[2][sample->count].
Status cross_fit_pulls(Comm comm, const CrossFit *fit, int arm, const double *sums, float *pulls);
