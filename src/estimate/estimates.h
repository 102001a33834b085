// Doubly robust means, shares, quantiles and effects, with their intervals.
//
// An arm's estimate is the target's mean of an outcome model's predictions, plus the weighted mean
// of that arm's residuals. It is right if either the weights or the model are. Its variance comes
// from each independent draw's part in those two means.
#pragma once

#include "base/option.h"
#include "encode/encoder.h"
#include "estimate/outcomes.h"
#include "job/job.h"

enum { MAX_ARMS = 20 };

#define INTERVAL_NAMES "population|rows"
typedef enum { INTERVAL_POPULATION, INTERVAL_ROWS } IntervalKind;

typedef struct {
    const char *strata;
    IntervalKind interval;
    NumberList quantiles;
} EstimateOptions;

// A table, or one group of a table.
typedef struct {
    const char *name;       // its level, under a treatment
    const RowMatrix *rows;  // the features
    const RowMatrix *frame; // the same rows' cells, under the study's encoder
    const double *cells;    // as in Outcomes, or NULL if its outcomes are not known
    const double *weights;  // that were fitted, with the rows' own in them; or NULL
    double target_share;    // its part of the rows that the weights aim at
    // In all arms or none: the log odds of rich terms. Being shrunk, they are not balanced in full,
    // and an outcome that follows them keeps a gap. Many arms have a column for each one's weights.
    const RowMatrix *log_odds;
} Arm;

typedef struct {
    const Outcomes *outcomes;
    int arm_count, control;
    Arm arms[MAX_ARMS];
    const double *known_means; // [width] the target, if no arm is part of it
    bool meets_known_means;    // exactly, under the weights
    const Encoder *encoder;    // of the arms' frames, or NULL
    const EstimateOptions *options;
    double population;      // the units that the target stands for, or 0
    double target_left_out; // the share of it that the weights discount
    bool balances_clusters; // every arm's weights give a cluster its share of the target
    bool has_cell_means;    // set for the outcomes in hand; see cell_means.h
    uint64_t seed;
} Study;

typedef struct {
    double low, high;
} Interval;

typedef struct {
    const Outcome *outcome;
    const char *arm; // under a treatment
    int outcome_index, arm_index;
    double quantile;   // NaN for a mean
    double unweighted; // under the rows' own weights alone, among those that have the outcome
    double weighted;   // likewise under the fitted weights
    double value, se;
    Interval interval;
    double imbalance;     // how far `weighted` is above the value
    double weighted_se;   // roughly, that of `weighted` if the weights were fixed
    double arm_means[2];  // of an effect: the control's value, and the other arm's
    double missing_share; // of the weight, in the arm where it is largest
    double unseen_share;  // of the target, likewise; see unseen.h
    double unseen_reach;  // how far the value moves if the outcome is a deviation off there
    double clusters;      // effective, in an arm that borrows the others' variance; otherwise 0
    double cells;         // effective, in the arm that has fewest, if rows hold means; otherwise 0
    bool lacks_spread;    // an arm is one cluster, and nothing shows how clusters differ
    bool has_few_events;  // an arm's outcome seldom leaves its usual value
    double doubt;         // the part of the standard error that is a guess at the bias
    double held_back;     // how far the value would move if the model's lines went on unlimited
    double tail_share;    // of the variance, that the few largest draws hold beyond normal ones
    double tail_index;    // see tail.h; in the arm where it is largest
    double total;         // over the population; NaN if that is unknown, or for a quantile
    Interval total_interval;
} Estimate;

// Each list has an outcome's mean and then its quantiles, and within those the arms in order.
typedef struct {
    int count, mean_count;
    Estimate *of;    // means, or each other arm less the control
    Estimate *means; // of each arm, under a treatment
    bool are_effects;
    IntervalKind interval;
    int lone_strata; // that hold one draw
    double draws;    // the independent ones among the rows with outcomes, less the strata
    double population, target_left_out; // as in Study
} Estimates;

// A share of the target that is worth saying.
static const double NOTABLE_LEFT_OUT = 0.005;

// For an estimate that came from another rank. The names may be NULL without a treatment.
static inline void estimate_rebind(Estimate *estimate, const Outcomes *outcomes,
                                   const char *const *arm_names) {
    estimate->outcome = &outcomes->of[estimate->outcome_index];
    estimate->arm = arm_names ? arm_names[estimate->arm_index] : NULL;
}

// Collective, with the same bits on any number of ranks. The arms that have outcomes come first.
// What cannot be estimated is NaN. The arena owns the lists.
Status estimates_compute(Job *job, const Study *study, Arena *arena, Estimates *estimates);

// Local. One of an estimate's figures, with the digits that its standard error warrants. A share is
// a percentage, and an effect has a sign.
ShortText estimate_text(const Estimate *estimate, double figure, bool is_signed);

// Returned by value, so that `estimate_label(e).text` can be a printf argument.
typedef struct {
    char text[1024];
} EstimateLabel;

// Local. The outcome's name, which for a quantile is like "income@0.5".
EstimateLabel estimate_label(const Estimate *estimate);

// The size of a study, for forecasts.
typedef struct {
    const Encoder *encoder;
    const Outcomes *outcomes;
    double rows;                   // with outcomes, on all ranks
    double own_rows, own_clusters; // of any arm, on one rank
} StudySize;

// Local. What estimates_compute needs on a rank, unless it boosts. The time is a rough guide, for
// so many means and quantiles of each outcome.
double estimates_bytes(StudySize size);
double estimates_seconds(StudySize size, int statistics, int ranks);
