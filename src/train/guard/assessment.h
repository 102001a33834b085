// What can be said about a trained model without test labels. Each function is collective, and
// adds one key to the summary.
#pragma once

#include "model/model.h"
#include "train/guard/validation.h"

// "validation": the metrics of the held-out rows as they are, and `loss`, which is after masking.
Status assess_validation(const Job *job, const Model *model, const Validation *validation,
                         double loss, json_t *summary);

typedef struct {
    const Model *matched, *reference; // NULL when there is no guard
    double matched_loss, reference_loss;
} Rivals;

// "matching": the guard's evidence and verdict, and how far matching moved the mean prediction for
// the test rows. Warns about damage and about a large move.
Status assess_matching(const Job *job, const TrainPlan *plan, const Validation *validation,
                       Rivals rivals, bool *backs_off, json_t *summary);

// "missing_rates"
Status assess_masks(Masker *masker, const Validation *validation, json_t *summary);
