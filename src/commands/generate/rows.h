// The synthetic data sets. A row depends only on the seed and its number, so any rank can make it.
#pragma once

#include "base/random.h"

#include <stdbool.h>

typedef enum { DOMAIN_TRAIN, DOMAIN_TEST } Domain;

// Rows hold `width` features, and then the target if there is one.
typedef struct {
    int width;
    bool has_target;
    double shift;
    int64_t train_rows;
    RandomKey features[2], noise[2], resampling;
} Recipe;

Recipe recipe_make(uint64_t seed, int width, bool has_target, double shift, int64_t train_rows);

// Training rows are standard normal. In the test rows the first few columns are narrower, and
// their mean lies `shift` away. The other columns never move, so width adds only noise.
void gaussian_row(const Recipe *recipe, Domain domain, int64_t row, float *cells);

// Test density over training density, at a training row.
double gaussian_weight(const Recipe *recipe, int64_t row);

// The expected effective sample size of those weights, as a fraction of the rows.
double gaussian_effective_fraction(const Recipe *recipe);

// y = 3z is linear in x1 and quadratic in x2. The test rows are a resample in which x1 is missing
// in [−3.5, 0] and about 1 too low in (0, 3.5]. Further columns are noise.
void missingness_row(const Recipe *recipe, Domain domain, int64_t row, float *cells);

// For a test row, the prediction of a model that knows where x1 can be trusted.
double missingness_golden(const Recipe *recipe, int64_t row, double *target);
