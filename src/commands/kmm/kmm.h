// kmm loads, weighs, estimates and judges. Two tables, a treatment and margins each call those
// steps in their own way. Functions that return a Status are collective.
#pragma once

#include "commands/kmm/groups.h"
#include "commands/kmm/weigh.h"
#include "estimate/estimates.h"
#include "judge/margin_verdict.h"

typedef struct {
    KmmArguments arguments;
    Inputs inputs; // its arena owns the arrays
    Weighing weighing;
    Weights fitted;     // for the rows of judged.train, which under a treatment holds one group
    double *weights;    // for this rank's rows of the training table, or of --data
    EncodedPair judged; // the two matrices as they are compared after weighting
    Diagnosis diagnosis;
    // Each is zeroed unless it was asked for. With margins, there is no outcome and no test table.
    Outcomes outcomes;
    Estimates estimates;
    Groups groups;
    // The second table of `judged`, when both groups are weighted.
    Frame treated_frame;
    RowMatrix treated_features;
    Margins margins;
} KmmResult;

// Opens the tables and reads the outcomes. `named` becomes the table options with the outcomes and
// the treatment set aside.
Status kmm_open(Job *job, KmmResult *result, InputArguments *named);

// Encodes the open tables, in memory or to be streamed, for a weighing of this many rows.
Status kmm_load(Run *run, const InputArguments *named, int64_t n_train, int64_t n_test,
                KmmResult *result);

// Plans the weighing of the inputs' two matrices, and settles the run with that.
Status kmm_settle(Run *run, KmmResult *result);

// Fills the estimates, if there are outcomes, from arms that hold the rows of the weighing.
Status kmm_estimate(Run *run, const Arm *arms, int arm_count, int control, KmmResult *result);

// Once there is a diagnosis: the shift that is left, the warnings and the verdict, and then the
// verdict's last checks.
Status kmm_judge(Run *run, KmmResult *result);
void kmm_judge_estimates(Run *run, const KmmResult *result);

Status kmm_run_treatment(Run *run, KmmResult *result);
Status kmm_run_margins(Run *run, KmmResult *result);

json_t *kmm_to_json(const Run *run, const void *state);
void kmm_print(const void *state);
Status kmm_page(Run *run, const void *state, FILE *out);
