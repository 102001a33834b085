// The log loss of a score that is the log odds of a label of 1.
#pragma once

#include "tree/descent.h"

Loss logistic_loss(void);
