// The table of weighting methods. Each defines its row beside its code, and methods.c lists them.
#pragma once

#include "kmm/cost.h"

// One solve. All functions that take it are collective.
typedef struct {
    Job *job;
    Comm comm;
    const KmmPlan *plan;
    const RowMatrix *train, *test;
    KmmOutcome *outcome;
    const double *shard_weights; // see weigh_shards
} Task;

// The options that only some methods take.
enum {
    ACCEPTS_SAMPLE_SIZE = 1,
    ACCEPTS_SAMPLES = 2, // and --eta
    ACCEPTS_SHARDS = 4,
    ACCEPTS_COMPRESSION = 8,
    ACCEPTS_LANDMARKS = 16,
    ACCEPTS_IPM = 32,
    ACCEPTS_MIN_ESS = 64,
};

typedef struct {
    KmmMethod name;
    KmmKernel kernel;
    unsigned accepts;
    bool can_stream; // it reaches the tables' rows only through matrix_rows and RowSource
    // Makes the method's own choices, in a plan for one problem on the whole tables.
    Status (*plan)(const KmmOptions *options, KmmPlan *plan);
    double (*bytes)(const KmmPlan *plan, Comm comm);
    void (*forecast)(CostTerms terms, PhaseCost *means, PhaseCost *solve);
    Status (*solve)(const Task *task, double *weights);
    const WeightModelType *model; // what it leaves in the outcome, or NULL
} WeightingMethod;

extern const WeightingMethod *const weighting_methods[]; // ends in NULL

// NULL when the method does not work under that kernel.
const WeightingMethod *weighting_method_find(KmmMethod name, KmmKernel kernel);
