// 95% intervals from a standard error with so many degrees of freedom.
#pragma once

typedef struct {
    double low, high;
} Interval;

Interval interval_of_mean(double mean, double se, double dof);

// Wilson's, which stays within [0, 1], for the rows that would give that standard error. A share of
// 0 or 1 has none, and takes `effective_rows`.
Interval interval_of_share(double share, double se, double dof, double effective_rows);
