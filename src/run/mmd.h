// mmd from start to finish: from two tables to their distance, and to a test of it.
#pragma once

#include "judge/table_verdicts.h"
#include "run/run.h"

// Zeroed, it holds the defaults.
typedef struct {
    InputArguments inputs;
    NumberList sigma;
    const char *weights;       // a file, or...
    const double *own_weights; // ...those of this rank's training rows, already checked
    int64_t permutations, landmarks;
    bool is_exact;        // at any size
    bool skips_diagnosis; // the statistic alone
} MmdArguments;

// Declare as `SCOPED(mmd_result_release) MmdResult result = {0};`.
typedef struct {
    Inputs inputs; // its arena owns the arrays
    TablePair tables;
    float *centre;         // what bandwidth_settle took from the matrices
    const double *weights; // or NULL
    int landmarks;         // 0 when the sums are exact
    double train_coverage, test_coverage;
    MmdEstimate estimate;
    PermutationTest test;
    Diagnosis diagnosis;
} MmdResult;

void mmd_result_release(MmdResult *result);

// Collective.
Status run_mmd(Run *run, const MmdArguments *arguments, MmdResult *result);
