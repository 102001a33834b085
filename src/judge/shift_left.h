// Whether a model can still tell the weighted training rows from the test rows. It starts from
// nothing and is scored on rows that it did not see, so it suits weights from any source.
#pragma once

#include "boost/bytes.h"
#include "job/job.h"
#include "mmd/encoded_pair.h"

// Zeroed, it was not measured.
typedef struct {
    bool is_measured;
    // The model's gain in log likelihood for each held-out row, with and without the weights. The
    // first is 0 if chance could give it, and the second is then not measured.
    double after, before;
    double share; // the first over the second, at most 1
} ShiftLeft;

// Collective. `weights` are this rank's, and include the rows' own. Weights that were themselves
// fitted against such models need only a quick look.
Status shift_left_measure(Job *job, const EncodedPair *pair, const double *weights, bool is_quick,
                          ShiftLeft *left);

// Local. What that needs on a rank.
EnsembleBytes shift_left_bytes(Comm comm, const EncodedPair *pair, bool is_quick);
