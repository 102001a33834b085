// What the reference says of one outcome, given a row's score and its cells. A smooth curve of the
// score comes first. Trees correct it, and a last regression on the columns' bins leaves no bin
// with a mean residual. That does for every window at once what weighing the residuals would do.
#pragma once

#include "boost/fit_forest.h"
#include "monitor/linear_model.h"
#include "monitor/profile.h"
#include "monitor/scored.h"

enum { CALIBRATION_FOLDS = 3, CURVE_KNOTS = 13, MAX_BALANCED_COLUMNS = 24 };

typedef struct {
    const Profiler *profiler;
    int outcome;
    double centre, scale; // of a regression's scores
    double tree_unit;     // of its trees
    int knot_count;
    double knots[CURVE_KNOTS];
    LinearModel curve, full;           // the second has no order if the cells are not used
    Forest forests[CALIBRATION_FOLDS]; // each has not seen one fold
    int column_count, columns[MAX_BALANCED_COLUMNS], places[MAX_BALANCED_COLUMNS];
} Calibration;

// A fold is given, or follows from each row's cells or from its window.
enum { FOLD_BY_CELLS = -1, FOLD_BY_WINDOW = -2 };

typedef struct {
    const ScoredTable *table;
    const Profiler *profiler;
    int fold;
    const bool *is_left_out; // [source_count] columns that it must not rest on
    uint64_t seed;
} CalibrationPlan;

// Collective, with the same bits on any ranks. It borrows the profiler, and the arena owns the
// rest.
Status calibration_fit(Job *job, const CalibrationPlan *plan, int outcome, Arena *arena,
                       Calibration *calibration);

typedef struct {
    const ScoredTable *table;
    const ProfileTile *tile;
    int fold;
    const bool *is_strange; // [tile->count] rows that get the curve alone
    uint8_t *tree_bins;     // a tile's worth of room
} CalibratedTile;

// Local. Fills scores[tile->count], as log odds for a class, and NaN for a row without a score.
// Adds each row's terms times its curvature to sums[the full order], in steps of 1 / TERM_STEPS.
enum { TERM_STEPS = 1 << 16 };
void calibration_apply(const Calibration *calibration, const CalibratedTile *rows, float *scores,
                       int64_t *sums);

// Local. From those sums over some rows: the variance of their mean outcome's forecast, over that
// of the mean itself.
double calibration_leverage(const Calibration *calibration, const int64_t *sums);

// Local. What fitting needs for each of a rank's rows, beside the trees.
enum { CALIBRATION_ROW_BYTES = 20 + MAX_BALANCED_COLUMNS };
