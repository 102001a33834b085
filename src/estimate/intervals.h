// From the spread of an estimate's errors to its 95% interval. All is local.
#pragma once

#include "estimate/augmented.h"

typedef struct {
    double se;         // NaN if there are too few draws
    double dof;        // from the numbers of draws
    double skewness;   // of the estimate, as far as it is beyond chance
    double draws;      // effective, in the arm that has fewest
    double offset;     // of the interval's middle from the estimate, which was shrunk
    double tail_share; // as in Estimate
} Uncertainty;

// Of one arm's mean, or of the difference of two.
Uncertainty uncertainty_of(const Draws *draws, Spread spread, const ArmMean *arms, int count);

// With a variance that the draws do not show.
Uncertainty uncertainty_widened(Uncertainty uncertainty, Loan loan);

// Student's, which reaches further on the side of a long tail.
Interval interval_of_mean(double mean, Uncertainty uncertainty);

// Fay and Feuer's gamma interval, for a number that seldom leaves its usual value. One more event
// would move the mean by `step`, whose square the variance holds.
Interval interval_of_events(double mean, Usual usual, double step, Uncertainty uncertainty);

// Wilson's, which stays within [0, 1]. `seen` is the plain weighted share.
Interval interval_of_share(double share, double seen, Uncertainty uncertainty);

// Of the first less the second, from their own intervals: Newcombe's for two shares. `se` is that
// of the difference.
Interval interval_of_difference(const Estimate *first, const Estimate *second, double se);
