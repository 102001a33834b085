// Gradient boosting of a forest. The first member grows until the held-out loss stops falling.
// Where that was cheap, more members then grow as far on all the rows. The functions that take a
// job are collective, and give the same bits on any number of ranks.
#pragma once

#include "boost/bytes.h"
#include "boost/forest.h"

enum { FOREST_CURVE_POINTS = 40 };

typedef struct {
    double rows; // of the table, however many copies of each are drawn
    bool is_regression;
    bool has_few_judges; // the held-out rows are only a few independent draws
    bool corrects; // it adds to the rows' offsets, and has no member that sees the held-out rows
    Loss loss;
    RandomKey key;
} ForestPlan;

// Its fields are doubles, so that a checkpoint can keep it.
typedef struct {
    double finished;                 // members
    double round, first_leaf;        // of the member in hand
    double kept_rounds, kept_leaves; // of the first member, where its held-out loss was lowest
    double best_loss, marked_loss, marked_round;
    double curve[FOREST_CURVE_POINTS]; // the mean held-out loss after forest_curve_round(k), or 0
} ForestProgress;

int64_t forest_curve_round(int point);

// Local. Room for the trees, which gets its columns and starts later. Check arena_status
// afterwards.
Forest forest_alloc(Arena *arena, double rows, int outputs);

// Has the job keep a forest that has its columns, in the caller's scope.
Status forest_keep(Job *job, int width, Forest *forest, ForestProgress *progress);

static inline bool forest_is_fitted(const Forest *forest, const ForestProgress *progress) {
    return forest->members > 0 && progress->finished == forest->members;
}

// Goes on from `progress`, which starts zeroed.
Status forest_fit(Job *job, const ForestPlan *plan, const BinnedRows *rows, Forest *forest,
                  ForestProgress *progress);

// Local. The first member alone, which never saw the held-out rows.
Forest forest_first_member(const Forest *forest, const ForestProgress *progress);

// Local. What a rank needs for so many copies of a table, and a guess at the time.
EnsembleBytes forest_bytes(double rows, int copies, int width, int outputs, int ranks);
Phase forest_forecast(double rows, int copies, int width, int outputs, int ranks);
