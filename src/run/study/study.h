// The steps that outcomes, margins, a treatment and --balance means add to run_kmm, in their order.
// All are collective. Those in the first list do nothing where none of these is asked for.
#pragma once

#include "run/kmm.h"
#include "run/streaming.h"

// Once the tables are open: reads the outcomes and the treatment. Gives the sizes of the two
// matrices that will be compared.
Status study_read(const KmmArguments *arguments, KmmResult *result, int64_t sizes[2]);

// Local. Once the encoder is fitted: what all the steps will need.
Workload study_workload(const Run *run, const KmmArguments *arguments, const KmmPlan *plan,
                        const KmmResult *result);

// Once the table is encoded: puts its two groups in the inputs' matrices.
Status study_split(const Job *job, KmmResult *result);

// Fills result->fitted and result->weights, and the outcome.
Status study_solve(Job *job, const KmmArguments *arguments, const KmmOptions *options,
                   KmmResult *result);

// Fills the estimates and the diagnosis, warns, and gives the verdict unless this is only a step.
Status study_judge(Run *run, const KmmArguments *arguments, KmmResult *result);

// Local. The two matrices as they are compared after weighting; `test` is room for one.
EncodedPair study_pair(const KmmResult *result, uint64_t seed, RowMatrix *test);

// Local. Under ate, the plan of the solve that weighs the treated rows.
Status study_reverse_plan(const KmmOptions *options, const KmmPlan *plan, KmmPlan *reverse);

// All of run_kmm under --margins.
Status study_margins(Run *run, const KmmArguments *arguments, KmmResult *result);
