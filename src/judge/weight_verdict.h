// What a set of weights is worth: the warnings and the checks, which share their thresholds. All
// functions are local.
#pragma once

#include "judge/diagnostics.h"
#include "judge/verdict.h"
#include "kmm/kmm.h"

#define ADVICE_TITLE "What to try"

// If verdict_of_weights is to follow, a warning that repeats one of its checks is only a note.
void warn_about_weights(const Job *job, const KmmPlan *plan, const KmmOutcome *outcome,
                        const Diagnosis *diagnosis, bool has_verdict);

// `plan` and `outcome` are NULL for weights that were made elsewhere.
Verdict verdict_of_weights(const KmmPlan *plan, const KmmOutcome *outcome,
                           const Diagnosis *diagnosis, GraveWarnings warnings);

Grade check_overlap(const Diagnosis *diagnosis, Verdict *verdict);

// All three are effective rows: of the weights, and of the two tables before them.
Grade grade_effective_rows(double size, double train_rows, double test_rows);
Grade grade_effective_size(const Diagnosis *diagnosis);
