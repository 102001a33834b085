// Known shares and means, how near the weights come to them, and what that is worth. All local.
#pragma once

#include "judge/diagnostics.h"
#include "judge/verdict.h"

// In the column's own unit, over the rows that have a value there.
typedef struct {
    const char *column, *level; // no level for a mean
    double target, unweighted, weighted;
    double deviation; // of the training rows, before weighting
    double gap;       // left by the weights, in deviations; 0 if it is met
} Margin;

typedef struct {
    const char *path; // NULL without --margins
    int count;
    Margin *of;
    bool is_regularised; // for --min-ess
} Margins;

// How far the training rows were from it, in deviations.
static inline double margin_shift(const Margin *margin) {
    return margin->deviation > 0 ? fabs(margin->target - margin->unweighted) / margin->deviation
                                 : 0;
}

const Margin *margins_furthest(const Margins *margins);

// Of the diagnosis, it needs only the weights and the rows.
Verdict verdict_of_margins(const Margins *margins, const Diagnosis *diagnosis,
                           GraveWarnings warnings);

// One of a margin's figures. A share is a percentage.
ShortText margin_text(const Margin *margin, double figure);
