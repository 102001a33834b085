// What a plan will cost on one of any number of ranks. docs/choosing-a-method.md has the formulas.
#pragma once

#include "boost/bytes.h"
#include "kmm/kmm.h"

// Seconds on this machine.
typedef struct {
    double kernel_pair;
    double solve; // one stored problem, of `solve_size` rows
    double solve_size;
    double dense_flop; // in float64 BLAS
} Rates;

// Collective. Times a fraction of a second's work on a sample of the real rows.
Status kmm_calibrate(Comm comm, const KmmPlan *plan, const RowMatrix *train, const RowMatrix *test,
                     Rates *rates);

enum { KMM_FORECAST_PHASES = 2 };
void kmm_forecast(const KmmPlan *plan, int ranks, const Rates *rates,
                  Phase phases[KMM_FORECAST_PHASES]);

// Local. What learned/refine/ takes on a rank if its trial finds nothing, or if the shift is rich.
// For another kernel, nothing.
EnsembleBytes refine_bytes(const KmmPlan *plan, Comm comm, bool is_rich);
double refine_seconds(const KmmPlan *plan, int ranks, const Rates *rates, bool is_rich);

// What a method's own forecast is made of: one rank's work in one phase...
typedef struct {
    double pairs, bytes, messages;
    double exchanges; // the messages in which every rank hears from every other
    double other_seconds;
} PhaseCost;

// ...from the sizes, as in the formulas: P ranks; n and t rows of b bytes; k shards.
typedef struct {
    const KmmPlan *plan;
    const Rates *rates;
    double P, n, t, b, k;
} CostTerms;

#define SECONDS_PER_FETCH 1e-7 // of a row from a random place in memory

static inline double solve_seconds(const Rates *rates, double size) {
    return rates->solve * square(size / rates->solve_size);
}
