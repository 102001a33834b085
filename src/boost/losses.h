// The losses that boosting lowers.
#pragma once

#include "tree/descent.h"

// The score is the log odds of a label of 1.
Loss logistic_loss(void);

// Half the squared error.
Loss squared_loss(float max_residual);

// One class's part of the cross-entropy, for a descent that has log_totals.
Loss softmax_loss(void);
