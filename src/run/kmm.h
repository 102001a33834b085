// kmm from start to finish: from two tables to weights, and to what they are worth.
#pragma once

#include "estimate/estimates.h"
#include "judge/margin_verdict.h"
#include "kmm/kmm.h"
#include "run/run.h"
#include "run/study/exact_means.h"
#include "run/study/groups.h"

typedef struct {
    InputArguments inputs;
    KmmOptions kmm; // its seed and bandwidths come from the run and from `sigma`
    NumberList sigma;
    StudyArguments study;
    const char *out, *model; // for kmm_write; either may be NULL
    bool is_step;            // of a larger job, which has settled the run and its checkpoint
    bool skips_diagnosis;    // for a caller who would see none of it
} KmmArguments;

KmmArguments kmm_default_arguments(void);

// Declare as `SCOPED(kmm_result_release) KmmResult result = {0};`.
typedef struct {
    Inputs inputs; // its arena owns the arrays
    KmmPlan plan;
    KmmOutcome outcome;
    float *centre;   // what bandwidth_settle took from the matrices
    double *weights; // for this rank's rows of the training table, or of --data
    double *fitted;  // for those of inputs.train_rows, which under a treatment holds one group
    Diagnosis diagnosis;
    // Each is zeroed unless it was asked for. With margins, there is no outcome and no test table.
    Outcomes outcomes;
    Estimates estimates;
    Groups groups;
    Margins margins;
    ExactMeans means;
    const char *out; // where kmm_write put the weights, or NULL
} KmmResult;

void kmm_result_release(KmmResult *result);

// Collective. Rows that are no encoding of a table, such as pixels, may be put in the two matrices
// of result->inputs beforehand; they are moved in place, and no column is judged.
Status run_kmm(Run *run, const KmmArguments *arguments, KmmResult *result);

// Collective.
Status kmm_write(Run *run, const KmmArguments *arguments, KmmResult *result);
