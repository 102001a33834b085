// The landmark method's problem. Under the Nyström kernel the weights are β_i = w_i clip(a_i·θ, 0,
// B), with a_i = (k(Z, x_i), 1) and θ = (α, c). θ minimises the dual, whose gradient is
//
//     Σ β_i a_i + λ (K_zz α, 0) − b,   b = (n · test mean of k(Z, ·), the sum that β must have)
//
// That is piecewise linear, so Newton's method ends once no row changes side. While Σβ is inside
// its band, c stays 1.
#pragma once

#include "kmm/landmark/passes.h"

typedef struct {
    int64_t next_test_slice, steps;
    int64_t edge; // of the band, where Σβ is held: −1, +1, or 0 for neither
} DualCounters;

// Whenever the job steps, `unclipped` belongs to `theta`. All functions are collective.
typedef struct {
    const Task *task;
    const Landmarks *landmarks;
    LandmarkPasses *passes;
    KmmLimits limits;
    int size; // of θ
    DualCounters counters;
    int64_t is_past_sample; // its start has been taken
    RowSums row_sums;
    double *theta, *test_sum, *gradient, *direction, *hessian;
    double *unclipped, *changes; // a_i·θ and a_i·direction, for this rank's rows
    double residual;
    bool is_solved, is_finished; // it is also finished when out of steps
} Dual;

// Its state is kept in the caller's scope.
Status dual_create(const Task *task, const Landmarks *landmarks, Arena *arena, Dual *dual);

// Turns Σ β_i a_i, in dual->gradient, into the gradient. Returns Σβ.
double dual_finish_gradient(Dual *dual);

// Leaves the Cholesky factor in dual->hessian, after bringing the row sums up to date.
Status dual_factor_hessian(Dual *dual);

// Sets the residual from the Newton decrement. False if no step should follow: the solve is
// finished, or Σβ has just been put on an edge of its band.
bool dual_assess(Dual *dual, double decrement, double sum);

// The minimum along the direction, up to `max_length`. It overwrites dual->hessian.
double dual_search_line(Dual *dual, double decrement, double max_length);

// Local. The size of the sample that a table starts from, or 0 if it is too small to gain by one.
double landmark_sample_rows(int64_t n_train, int64_t landmarks);

// Each of these goes on from θ, and returns when the solve is finished or another would do better.
Status dual_newton(Dual *dual);
Status dual_solve_from_sample(Dual *dual);
// With the Hessian of `coarse`, which may be `dual` itself. It first moves θ to `start`, unless
// NULL.
Status dual_refine(Dual *dual, Dual *coarse, const double *start);
