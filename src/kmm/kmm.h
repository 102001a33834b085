// Kernel Mean Matching: weights that make the training rows' kernel mean match the test rows'.
#pragma once

#include "base/text.h"

#include "job/job.h"
#include "kernel/kernel.h"
#include "kmm/learned/terms.h"
#include "kmm/weight_model.h"

#define KMM_METHOD_NAMES "auto|exact|ens|ens-train|vfkmm|evfkmm|landmark"
typedef enum {
    KMM_AUTO,
    KMM_EXACT,
    KMM_ENS,
    KMM_ENS_TRAIN,
    KMM_VFKMM,
    KMM_EVFKMM,
    KMM_LANDMARK,
} KmmMethod;

#define KMM_SOLVER_NAMES "auto|iterative|ipm"
typedef enum { SOLVER_AUTO, SOLVER_ITERATIVE, SOLVER_IPM } KmmSolver;

#define KMM_PRESET_NAMES "default|paper"
typedef enum { PRESET_DEFAULT, PRESET_PAPER } KmmPreset;

#define KMM_COMPRESS_NAMES "auto|on|off"
typedef enum { COMPRESS_AUTO, COMPRESS_ON, COMPRESS_OFF } KmmCompression;

// Unset, it is learned unless another option has a meaning only under the Gaussian.
#define KMM_KERNEL_NAMES "gaussian|learned"
typedef enum { KMM_KERNEL_UNSET = -1, KMM_GAUSSIAN, KMM_LEARNED } KmmKernel;

// What the user asked for. NaN, and 0 for a count, leave the choice to kmm_plan.
typedef struct {
    KmmMethod method;
    KmmKernel kernel;
    KmmSolver solver;
    KmmPreset preset;
    KmmCompression compress;
    Bandwidths bandwidths; // none: the median rule
    double ridge, bound, epsilon, tolerance, eta, min_ess;
    int64_t sample_size, samples, shards, landmarks, max_steps;
    uint64_t seed;
} KmmOptions;

KmmOptions kmm_default_options(void);

// The options with every choice made, for tables of these sizes. It never depends on the ranks.
typedef struct {
    KmmMethod method;
    KmmKernel kernel;
    const char *gaussian_reason; // the flag that implied it; NULL if it is learned or was named
    KmmSolver solver;
    KmmPreset preset;
    bool compress;
    Bandwidths bandwidths;
    double ridge, bound;
    double epsilon, tolerance; // NaN where they follow each problem's size; see kmm_limits
    int64_t sample_size, samples, shards, landmarks, max_steps;
    uint64_t seed;
    int64_t n_train, n_test;
    int width, level_features; // see KmmWidth
    // Under the learned kernel.
    double min_ess;            // as a share of the rows
    bool has_own_limits;       // --tol or --max-steps, so a solve that misses them fails
    const Encoder *encoder;    // set by the caller, unless every feature is a number
    const RowMatrix *cells[2]; // with it: those of the training and the test frame
} KmmPlan;

typedef struct {
    int features;       // of a row, in which a coded category is one
    int level_features; // see encoder_level_features
} KmmWidth;

// Local, with the same result on all ranks. Refuses options that contradict each other or the
// tables' sizes. The bandwidths are passed on as they are; see bandwidth_settle.
Status kmm_plan(const KmmOptions *options, int64_t n_train, int64_t n_test, KmmWidth width,
                KmmPlan *plan);

// Whether anything is asked of a kernel or its solver: anything but the bound and --min-ess.
bool kmm_asks_for_kernel(const KmmOptions *options);

// Whether kmm_solve will leave a model in its outcome.
bool kmm_gives_model(const KmmPlan *plan);

static inline ShortText kmm_method_name(KmmMethod method) {
    return text_choice(KMM_METHOD_NAMES, method);
}

static inline bool kmm_draws_samples(KmmMethod method) {
    return method == KMM_VFKMM || method == KMM_EVFKMM || method == KMM_ENS_TRAIN;
}

// The caller owns the result. A setting that does not apply is null.
json_t *kmm_plan_to_json(const KmmPlan *plan);

// What kmm_solve needs on a rank, beyond the two matrices.
double kmm_bytes_needed(const KmmPlan *plan, Comm comm);

// The band on Σβ and the stopping rule, for one problem of `size` rows.
typedef struct {
    double min_sum, max_sum;
    double tolerance; // on the KKT residual itself, not per row
    int64_t max_steps;
} KmmLimits;

KmmLimits kmm_limits(const KmmPlan *plan, int64_t size);

// Declare as `SCOPED(kmm_outcome_release) KmmOutcome outcome = {0};`.
typedef struct {
    int64_t solves, unconverged, steps;
    double residual; // the worst solve's, per row
    int64_t extra_samples, busy_ranks;
    double compression_rms_error, compression_worst_error; // of kernel means, relative
    int landmarks;                                         // that were found
    double train_coverage, test_coverage;                  // by the landmarks, from 0 to 1
    LearnedTerms terms;
    bool has_rich_terms;    // grids, trees or a network
    RowMatrix log_odds[2];  // under those, of the training and the test rows
    double n_eff;           // by which the learned kernel weighs the mismatch against the entropy
    double share_left_out;  // of the test rows, from the learned kernel's target
    double kernel_strength; // below 1 where that kernel was regularised to keep effective rows
    WeightModel model;      // zeroed unless the method can weigh new rows
    Arena arena;
} KmmOutcome;

void kmm_outcome_release(KmmOutcome *outcome);

// Collective. Fills this rank's train->rows.count weights. They include the rows' own, and are at
// most the bound times those. A solve that stops short is counted in the outcome, and is no failure
// here.
Status kmm_solve(Job *job, const KmmPlan *plan, const RowMatrix *train, const RowMatrix *test,
                 double *weights, KmmOutcome *outcome);

// Fails, giving the residual and the remedy, unless every solve converged.
Status kmm_require_convergence(const KmmPlan *plan, const KmmOutcome *outcome);
