// A solution under the learned kernel: a row's weight is exp of its raw features times these, and
// of the ensemble's score.
#pragma once

#include "boost/ensemble.h"
#include "kmm/learned/features/design.h"
#include "kmm/weight_model.h"

typedef struct {
    LearnedKernel kernel;
    int count;
    float *coefficients; // the constant, then each term's raw features
    Ensemble ensemble;   // may be empty
    float ensemble_factor;
} LearnedModel;

// A table's features, and the cells that they were made from.
typedef struct {
    const RowMatrix *features, *cells;
} TwoViews;

// Local. The log weights of up to BINNED_TILE of this rank's rows. `bins` is a tile's worth of
// room.
void refined_scores(const Design *design, const float *raw, const Ensemble *ensemble, float factor,
                    TwoViews table, RowRange rows, uint8_t *bins, float *scores);

extern const WeightModelType learned_model_type;
