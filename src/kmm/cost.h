// What a plan will cost on one of any number of ranks. docs/choosing-a-method.md has the formulas.
#pragma once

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
