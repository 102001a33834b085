// --margins: raking the training rows to known shares and means. A margin is met among the rows
// that have a value in its column. Functions that return a Status are collective.
#pragma once

#include "judge/margin_verdict.h"
#include "kmm/kmm.h"
#include "run/inputs.h"

// The margins as features of the training rows.
typedef struct {
    Margins margins;
    RowMatrix rows;           // a feature for each margin; NaN where the column is missing
    double *targets;          // [rows.width]
    double *offsets, *scales; // [rows.width] a margin's own unit is offset + scale × feature
} MarginProblem;

// Reads the file, and encodes the columns of inputs->train that it names. The inputs' arena owns
// the result.
Status margins_load(Job *job, const InputArguments *arguments, const char *path, Inputs *inputs,
                    MarginProblem *problem);

// Fills this rank's weights and the margins' figures. Refuses margins that no weights can meet.
Status margins_rake(Job *job, const KmmOptions *options, MarginProblem *problem, double *weights);
