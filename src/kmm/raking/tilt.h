// Exponential tilting by Newton's method. With q the rows' own weights, s a start for their ratios
// and z a row's features less their targets, the weights are q_i min(B, s_i^α exp(θ_0 + θ·z_i)) for
// the θ that minimises
//
//     Σ q_i ψ(α log s_i + θ_0 + θ·z_i) / n − θ_0 + ½ λ ‖θ‖²,   ψ′(f) = min(B, exp f)
//
// There the weights have a mean of 1, and the weighted mean of z is −λθ.
#pragma once

#include "job/job.h"

typedef struct {
    const Job *job;
    const RowMatrix *rows;    // a NaN cell is at its target
    const double *targets;    // [width]
    const double *log_starts; // [rows.count] log s
    double bound;

    // These may change between solves.
    double *factors; // [width] z = factor × (feature − target); 0 leaves a feature free
    double start_power, ridge; // α and λ

    double *theta, *gaps; // [width + 1], the constant last; a gap is the weighted mean of z
    double *weights;      // [rows.count]
    double effective_rows;
} Tilt;

// Collective. Starts from θ. Without a ridge, there is no solution if no weights meet the targets.
Status tilt_solve(Tilt *tilt, bool *has_solution);

double tilt_bytes(double width);
