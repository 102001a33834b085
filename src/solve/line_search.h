// Backtracking from a full step along a direction of descent.
#pragma once

#include "base/error.h"

typedef struct {
    double objective;
    double slope; // along the direction; where it is NaN, the step is halved
} LinePoint;

typedef struct {
    Status (*evaluate)(void *context, double length, LinePoint *point);
    void *context;
    int max_trials;
    double armijo; // the share of the fall that the first slope promises which a step must gain
} LineSearch;

// Moves `point` from length 0 to the last length that was evaluated, and gives that length, or 0 if
// it was not accepted.
Status line_search(LineSearch search, LinePoint *point, double *length);
