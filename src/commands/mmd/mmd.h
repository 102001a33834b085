// mmd from start to finish: from two tables to their distance, and to a test of it.
#pragma once

#include "commands/command.h"
#include "judge/table_verdicts.h"

// Zeroed, it holds the defaults.
typedef struct {
    InputArguments inputs;
    NumberList sigma;
    const char *weights;
    int64_t permutations, landmarks;
    bool is_exact; // at any size
} MmdArguments;

typedef struct {
    MmdArguments arguments;
    Inputs inputs; // its arena owns the arrays
    TablePair tables;
    EncodedPair pair;
    double *weights; // or NULL
    int landmarks;   // 0 when the sums are exact
    double train_coverage, test_coverage;
    MmdEstimate estimate;
    PermutationTest test;
    Diagnosis diagnosis;
} MmdResult;

json_t *mmd_to_json(const Run *run, const void *state);
void mmd_print(const void *state);
Status mmd_page(Run *run, const void *state, FILE *out);
