// The best way to cut one column's histogram in two. Local.
#pragma once

#include "tree/tree.h"

// Gains and prices are in the units of the loss, and the rest in those of its derivatives.
typedef struct {
    Isa isa;
    double residual_step, curvature_step;
    double lasso, ridge;  // penalties on a leaf's value
    double min_curvature; // of a leaf
    double price;         // of any split
    double cut_price;     // more, of one at a threshold or of one level against the rest
    double level_price;   // or for each level, of a split that sorts a category's levels
    // Optional, for a sum whose curvature counts rows and whose residual counts the ones among
    // their labels: n log n for every count. A gain is then exact in the binomial likelihood, where
    // the second order is far off for rare labels, and has no penalties.
    const double *n_log_n;
} SplitRule;

typedef struct {
    double gain; // beyond its price; 0 if no split pays
    BinSet bins;
    GradientSum sum; // of those bins, which are the lighter side
} Split;

// The value that minimises the penalised loss of these rows, to second order.
double leaf_value(const SplitRule *rule, GradientSum sum);

// Replaces `best` if this column has a better split, and says whether it did. The last of its bins
// is that of the missing cells. Bins without rows go to the heavier side.
bool find_split(const SplitRule *rule, const GradientSum *histogram, int bins, bool is_category,
                GradientSum total, Split *best);
