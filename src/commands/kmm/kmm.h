// kmm loads, weighs, estimates and judges. Two tables, a treatment and margins each call those
// steps in their own way, and each group of --by is a study of its own, with no tables behind its
// frames. Functions that return a Status are collective.
#pragma once

#include "commands/kmm/groups.h"
#include "commands/kmm/keys.h"
#include "commands/kmm/weigh.h"
#include "estimate/estimates.h"
#include "judge/cluster_verdict.h"
#include "judge/margin_verdict.h"

struct KmmResult {
    KmmArguments arguments;
    Inputs inputs; // its arena owns the arrays
    Weighing weighing;
    Weights fitted;         // for the rows of judged.train, which under a treatment holds one arm
    double *weights;        // for this rank's rows of the training table, or of --data
    double *both_weights;   // under --by: each of those, and the row's weight in its group
    double target_left_out; // the share of the target that the weights discount
    EncodedPair judged;     // the two matrices as they are compared after weighting
    Diagnosis diagnosis;
    // Each is zeroed unless it was asked for. With margins, there is no outcome and no test table.
    Outcomes outcomes;
    Estimates estimates;
    Treatment treatment;
    Groups groups;
    StudyKeys keys;
    SharedClusters shared_clusters;
    // The second table of `judged`, when both of two arms are weighted.
    Frame treated_frame;
    RowMatrix treated_features;
    Margins margins;
};

void kmm_result_release(KmmResult *result);

// Opens the tables and reads the outcomes. `named` becomes the table options with the outcomes and
// the treatment set aside.
Status kmm_open(Job *job, KmmResult *result, InputArguments *named);

// Reads the treatment and the groups, and encodes the open tables, in memory or to be streamed.
Status kmm_load(Run *run, const InputArguments *named, KmmResult *result);

// Settles the clusters, plans the weighing, and settles the run with that.
Status kmm_settle(Run *run, KmmResult *result);

// Of the inputs' two frames.
Status kmm_plan_weighing(Job *job, KmmResult *result);

// Once that is planned: the weights, the estimates and the verdict. For two tables, a `verdict` of
// NULL asks for the weights alone.
Status kmm_study_two_tables(Job *job, KmmResult *result, Verdict *verdict);
Status kmm_study_two_arms(Job *job, KmmResult *result, Verdict *verdict);
Status kmm_study_many_arms(Job *job, KmmResult *result, Verdict *verdict);

static inline Status kmm_study(Job *job, KmmResult *result, Verdict *verdict) {
    return !result->treatment.column           ? kmm_study_two_tables(job, result, verdict)
           : has_many_arms(&result->treatment) ? kmm_study_many_arms(job, result, verdict)
                                               : kmm_study_two_arms(job, result, verdict);
}

Status kmm_run_margins(Run *run, KmmResult *result);

// Once the arms have their weights: merges them, and fills the estimates if there are outcomes.
Status kmm_estimate_arms(Job *job, const RowMatrix *const *features, KmmResult *result);

// As weights_diagnose, with the shift that a model still finds.
Status kmm_diagnose(Job *job, const KmmPlan *plan, const EncodedPair *pair, const double *weights,
                    Arena *arena, Diagnosis *diagnosis);

// Collective. Once there is a diagnosis: the warnings and the verdict, and then its last checks.
void kmm_judge(const Job *job, const KmmResult *result, Verdict *verdict);
void kmm_judge_estimates(const KmmResult *result, Verdict *verdict);

json_t *kmm_to_json(const Run *run, const void *state);
void kmm_print(const void *state);
Status kmm_page(Run *run, const void *state, FILE *out);
