// What the methods under the learned kernel do first: learn it, and find the test rows' means.
#pragma once

#include "boost/ensemble.h"
#include "kmm/learned/dual.h"
#include "kmm/learned/selection/learn.h"
#include "kmm/problem.h"

// The kernel is learned from at most this many rows of each table.
enum { MAX_SAMPLE_ROWS = 32768 };

// The Hessian of a solve is taken from at most so many rows, and is dense in so many features.
enum { MAX_HESSIAN_ROWS = 16384, MAX_DENSE_SIZE = 1600 };

// What refine/ learned from all the rows. Its log odds are the kernel's part and the ensemble's.
typedef struct {
    const Ensemble *ensemble;
    float factor;          // on it
    const float *raw;      // the coefficients of the kernel's part...
    bool has_kernel_terms; // ...unless they are all 0
    // Deep trees remember their rows: their odds are too low on the training rows, and too high on
    // the test rows, though right for any others.
    bool remembers_rows;
    double log_mean_odds;     // of the training rows
    RowMatrix offsets[2];     // the log odds of each training row, and of each test row
    RowMatrix sample_offsets; // and of the Hessian's rows
} Refinement;

typedef struct {
    LearnedKernel kernel;
    LogisticFit *fit;
    Design design;
    int dense_size;           // for EntropyProblem
    LearnedRows hessian_rows; // on rank 0: some training rows
    double *start;            // [design.size] θ of the kernel's logistic model
    double *targets;          // [shards][design.size] μ
    Refinement *refinement;   // or NULL
    double effective_share;   // as in LogisticFit, for the whole model
    double effective_rows;    // of the training table, under the logistic model's odds
    bool has_counts;          // so that those rows are as in EntropyProblem
    double n_eff;             // 1 / Σ over the tables of design effect / effective rows
} LearnedSetup;

// Collective. Keeps its state in the caller's scope. The arena owns the arrays, except the
// kernel's, which outlive it in the outcome.
Status learned_setup(const Task *task, Arena *arena, LearnedSetup *setup);

// layout.c. Local. Sets the design, the dense size and the start from the kernel and its fit.
Status lay_out_kernel(const Task *task, Arena *arena, LearnedSetup *setup);
double room_for_levels(const KmmPlan *plan);

// Local. Those of the terms that the evidence chose, and the constant.
int selected_features(const LearnedSetup *setup);

// Collective. Lays the kernel out again, without the products that the evidence chose.
Status keep_only_closing_terms(const Task *task, Arena *arena, LearnedSetup *setup);

// sample.c. The rows that it takes of a table with `own` rows, and of both.
int kernel_sample_rows(const KmmPlan *plan, int64_t own, int64_t other);
double all_sampled_rows(const KmmPlan *plan);
double learned_sample_bytes(const KmmPlan *plan);

// Collective. Only rank 0 gets the rows.
Status gather_sample(const Task *task, Arena *arena, KernelSample *sample);

// Collective. The rows of a matrix that goes with the training table, as the kernel's sample took
// them.
Status sample_as_hessian_rows(const Task *task, const RowMatrix *matrix, Arena *arena,
                              RowMatrix *sample);

// The method table's entries, as far as the methods share them.
Status learned_plan(const KmmOptions *options, KmmPlan *plan);
// For the whole method, whose solve holds `solving` bytes beside the dual problem.
double learned_setup_bytes(const KmmPlan *plan, Comm comm, double solving);
PhaseCost learned_setup_work(CostTerms s);
double learned_pass_seconds(CostTerms s, double rows);

// terms.c. Collective. Describes in the outcome the terms that the evidence chose. `sample` has
// rows of both tables, on rank 0.
Status describe_terms(const Task *task, const LearnedSetup *setup, LearnedRows sample);

// target.c. Collective. Fills the targets, and the share of the test rows that they leave out.
Status find_targets(const Task *task, const LearnedSetup *setup, double *share_left_out);
