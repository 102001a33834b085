// Fits an ensemble to any loss. Grids, trees and a network suit different shapes, and one that goes
// first spoils the residuals for a better one. So a short trial of each decides their order.
// The functions are collective, and give the same bits on any number of ranks.
#pragma once

#include "boost/ensemble.h"

typedef enum { SMALL_TREES, DEEP_TREES, GRIDS, NETWORK, FAMILY_COUNT } Family;

// Its fields are doubles, so that a checkpoint can keep it.
typedef struct {
    double gains[FAMILY_COUNT];            // in the held-out loss
    double importance[MAX_BINNED_COLUMNS]; // of each column
} Trial;

static inline double trial_gain(const Trial *trial) {
    double gain = 0;
    for (Family family = 0; family < FAMILY_COUNT; family++)
        gain = fmax(gain, trial->gains[family]);
    return gain;
}

// Tries each family from the rows' offsets. The network is tried only if another gains `enough`.
Status ensemble_try(Job *job, const Descent *descent, RandomKey key, double enough, Trial *trial);

// Has the job keep an ensemble for rows of this width, in the caller's scope.
Status ensemble_keep(Job *job, int width, Ensemble *ensemble);

// Fills an ensemble that is empty or was kept, and gives its gain in the held-out loss.
Status ensemble_fit(Job *job, const Descent *descent, RandomKey key, const Trial *trial,
                    Ensemble *ensemble, double *gain);

// Lets the ensemble learn from the held-out rows too, which can then no longer judge it.
Status ensemble_finish(Job *job, const Descent *descent, RandomKey key, Ensemble *ensemble);
