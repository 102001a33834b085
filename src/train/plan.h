// Every setting of a training run, resolved from the user's options and the size of the data.
// Nothing here depends on the number of ranks.
#pragma once

#include "base/text.h"
#include "train/detect/choice.h"
#include "train/detect/suspicion.h"
#include "train/mask/masker.h"
#include "train/matching.h"

typedef enum {
    METHOD_AUTO, // a plan has the method that it chose instead
    METHOD_BASELINE,
    METHOD_WEIGHTED,
    METHOD_REPR,
    METHOD_DAN,
    METHOD_JAN,
    METHOD_MASK,
    METHOD_HYBRID,
} Method;

#define METHOD_NAMES "auto|baseline|weighted|repr|dan|jan|mask|hybrid"
#define OPTIMISER_NAMES "rmsprop|adam"

typedef enum { ARCH_MLP, ARCH_CNN, ARCH_TREES, ARCH_BLEND } Architecture;
#define ARCH_NAMES "mlp|cnn|trees|blend"

static inline bool arch_has_trees(Architecture arch) {
    return arch == ARCH_TREES || arch == ARCH_BLEND;
}

typedef struct {
    int count;
    int widths[MAX_LAYERS - 1];
} Widths;

enum { NOT_GIVEN = -1 };

// Start from train_options_default. What stays 0, empty or NOT_GIVEN is chosen by the plan.
typedef struct {
    Method method;
    const char *why;  // of a method that other options implied, or NULL
    bool masker_only; // no predictor, for masked copies of the table
    uint64_t seed;
    int64_t members;
    int code_features; // that auto added by taking whole numbers for codes
    Widths hidden, masker_hidden;
    int64_t steps, batch;
    double epochs;
    int optimiser; // an OptimiserKind, or NOT_GIVEN
    double rate, masker_rate;
    double validation; // a share, or NOT_GIVEN
    double lambda;     // or NOT_GIVEN, which lets the guard back off
    bool skips_guard;
    Bandwidths bandwidths, masker_bandwidths;
    int masker;       // a MaskerKind, or NOT_GIVEN
    int group_column; // or NO_GROUPS
    double first_temperature, last_temperature;
    Architecture arch;    // ARCH_CNN and MASKER_ERASE need images
    int64_t masker_steps; // taken alone, after which the masker is frozen
    double erased_area[2];
} TrainOptions;

// Of each table, on which the guard compares predictions.
enum { MAX_GUARD_ROWS = 10000 };

typedef enum {
    GUARD_OFF,     // no model is trained without matching
    GUARD_REPORTS, // one is, to compare with
    GUARD_DECIDES, // and it is the result if matching does damage
} GuardRole;

typedef struct {
    Method method;
    bool is_auto;
    Choice choice; // only its `why` under a named method
    Suspicion suspicion;
    uint64_t seed;
    int members;
    bool is_spread; // each member is trained on one rank
    int64_t validation_rows, fitted_rows;
    int64_t steps, batch, test_batch; // no steps without networks
    int rounds; // that share the steps, each twice as long as the last; training may end after any
    bool has_clusters;
    LearnerPlan predictor;
    MatchingPlan matching;
    double lambda;
    GuardRole guard;
    MaskerPlan masker;
    Architecture arch;
} TrainPlan;

static inline int plan_predictor_count(const TrainPlan *plan) {
    return plan->guard == GUARD_OFF ? 1 : 2;
}

static inline bool plan_has_model(const TrainPlan *plan) {
    return plan->steps > 0 || arch_has_trees(plan->arch);
}

// The steps in so many rounds.
static inline int64_t plan_round_end(const TrainPlan *plan, int rounds) {
    return plan->steps / ((1 << plan->rounds) - 1) * ((1 << rounds) - 1);
}

// By default, unless a few large clusters call for more.
int64_t most_held_out_rows(int64_t rows);

TrainOptions train_options_default(void);

static inline bool method_masks(Method method) {
    return method == METHOD_MASK || method == METHOD_HYBRID;
}

// Of what training saves. At version 1, the pattern masker's trees could differ from today's. Up to
// version 2, clusters were not held out whole, and the kernel was summed over all of a large batch.
int plan_state_version(const TrainPlan *plan);

bool method_matches(Method method);

static inline ShortText method_name(Method method) {
    return text_choice(METHOD_NAMES, method);
}

// What the summary calls it. Without masks, auto is still not the paper's baseline.
static inline ShortText plan_method_name(const TrainPlan *plan) {
    return plan->is_auto && plan->method == METHOD_BASELINE ? (ShortText){"plain"}
                                                            : method_name(plan->method);
}

// The options' masker, or else the best for these rows, or the paper's under a method of the paper.
MaskerKind masker_of(const TrainOptions *options, bool has_images);

// Collective. The arena owns the masker's arrays. If the data has drifted columns, it makes the
// training rows a view with those realigned.
Status plan_make(Job *job, const TrainOptions *options, TrainingData *data, Arena *arena,
                 TrainPlan *plan);

// When the members are spread, a rank copies the training table and this many test rows.
int64_t plan_copied_test_rows(const TrainPlan *plan, const TrainingData *data);

// The settings of the plan, with null for those that it does not use. The caller owns the result.
json_t *plan_to_json(const TrainPlan *plan);
