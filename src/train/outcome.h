// What training found, beside the model. Parts that do not apply to a plan stay zeroed.
#pragma once

#include "model/metrics.h"
#include "train/blend.h"
#include "train/guard/guard.h"
#include "train/history.h"
#include "train/mask/masker.h"

typedef struct {
    Metrics metrics;            // of the rows as they are; metrics.rows is 0 if none were held out
    double loss, constant_loss; // after masking
} HeldOutScore;

// The share of a constant prediction's loss that a model removes, with its standard error.
typedef struct {
    double share, error;
    double telling_rows; // effective, and of other classes than the commonest
} Skill;

// A sample of the held-out rows that lacks what the test rows lack. No rows if none were held out.
typedef struct {
    Examples rows;
    double *predictions, *constant; // as from model_predict; the second is the best for any row
    Skill skill;
} Rehearsal;

typedef struct {
    const double *mean; // the mean test prediction, [target_prediction_width]
    bool is_guarded;    // a reference was trained without matching, as the fields below need
    bool backed_off;
    Damage damage;
    GuardEvidence evidence;
    const double *reference_mean;
} MatchingOutcome;

typedef struct {
    double lambda; // of the model that is kept
    int64_t steps_kept;
    HeldOutScore validation;
    Model judged; // the model, less any trees that saw the held-out rows
    Blend blend;
    Rehearsal rehearsal;
    double suspected_move; // see assess_suspicion
    MatchingOutcome matching;
    MissingRates missing;
    bool *masks; // of copies that go to no file: [this rank's rows][copies][the table's columns]
    LossCurve curves[ALL_CURVES];
} TrainOutcome;
