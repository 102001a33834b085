// The terms that a fit has in hand, with their values on its rows and their inner products.
// All is local.
#pragma once

#include "estimate/model/terms.h"

enum { MAX_PLAIN_TERMS = 256, MAX_MARGIN_TERMS = 512, POOL_ROOM = 256 };

// The rows that a model learns from, arm after arm.
typedef struct {
    const Predictors *predictors;
    PredictorRows rows;
    const uint32_t *bins; // [rows.count][predictors->count], among all the predictors' bins
    const float *responses;
    const float *roots;      // of the units that each row stands for, or NULL
    const int32_t *clusters; // below cluster_count, or NULL
    int cluster_count;
    int arm_count;
    const int *starts; // [arm_count + 1]
} FitRows;

typedef struct {
    OutcomeTerm term;
    float scale;   // of its column
    double price;  // minus its prior log odds
    double margin; // the log odds of having it, given the others
    double coefficient;
    bool is_chosen;
} PoolTerm;

// The columns are the plain terms, which are all kept under one ridge; then the response; and then
// the terms to choose among. Each is centred in every arm, so the arms' own means cost nothing.
typedef struct {
    const FitRows *rows;
    double units, cluster_size;   // Σm²/Σm
    int plain_count, count, room; // of columns
    int known;                    // the columns whose products are in `gram`
    PoolTerm *terms;              // [room]
    float *columns;               // [room][rows]
    double *gram;                 // [room][room]
    float *residuals, *work;      // [rows], [room][room]
    float *cluster_sums;          // [cluster_count][3]
} Pool;

static inline float *pool_column(const Pool *pool, int j) {
    return pool->columns + (int64_t)j * pool->rows->rows.count;
}

static inline int first_candidate(const Pool *pool) {
    return pool->plain_count + 1;
}

// Takes the plain terms that bear most on the response, and leaves room for so many others.
Status pool_create(const FitRows *rows, int max_plain, int room, Arena *arena, Pool *pool);

// Adds a term, unless it is there already, is constant, or finds no room.
void pool_offer(Pool *pool, OutcomeTerm term);

// Drops the unchosen terms of least margin, until so many places are free.
void pool_make_room(Pool *pool, int places);

void pool_update_gram(Pool *pool);

// From the coefficients. Returns their mean square.
double pool_find_residuals(const Pool *pool);

// The factor, at least 1, by which clusters, outliers and uneven noise raise the variance of a
// column's product with the residuals, which have this correlation within a cluster.
double pool_design_effect(const Pool *pool, int j, double correlation);

// The same for a column that is constant in each cluster.
double pool_cluster_effect(const Pool *pool);
