// The dual of weighting under an entropy penalty. With q the rows' own weights, o their offsets, μ
// the target for the mean of the features φ and λ the precisions, the weights are q_i r_i, where
// r_i = min(B, exp(o_i + θ·φ_i)), for the θ that minimises
//
//     Σ q_i ψ(o_i + θ·φ_i) / Σ q_i − θ·μ + ½ Σ λ_k θ_k²,   ψ′(f) = min(B, exp f)
//
// At that θ each feature's gap, μ_k less its weighted mean, is λ_k θ_k. The first feature is the
// constant 1, with μ = 1 and λ = 0.
#pragma once

#include "job/job.h"
#include "stats/fixed_sum.h"

enum { ENTROPY_TILE_ROWS = 256 };

// All that the solver knows of the features. What these compute for a row must not depend on the
// other rows of its tile. All but add_gram are local.
typedef struct {
    void (*set_theta)(void *rows, const double *theta);
    // Takes up to ENTROPY_TILE_ROWS rows from `first` on as the tile, and returns their number.
    // scores[i] = θ·φ_i.
    int (*load_scores)(void *rows, int64_t first, double *scores);
    // values[i] ← exp values[i].
    void (*exponentiate)(void *rows, int count, double *values);
    // Adds Σ weights[i] φ_i over the tile, in any basis that begins with the constant.
    void (*add_sums)(void *rows, int count, const double *weights, FixedSums sums);
    // Turns the totals from that basis into φ's.
    void (*finish_sums)(void *rows, const double *totals, double *sums);
    // Adds the Gram matrix Σ q ψ″ φ φᵀ / Σ q at θ, or an estimate of it, on rank 0: its lower
    // triangle to gram[dense_size][dense_size], and the rest of its diagonal to diagonal[size]. It
    // is called on every rank, and `ratios` are then those of θ.
    Status (*add_gram)(void *rows, const double *theta, double *gram, double *diagonal);
} EntropyOperations;

typedef enum {
    // L-BFGS, whose first guess of the Hessian is a Gram matrix that is formed now and then. From a
    // sample's, each pass over the rows gains about a digit. The tolerance is on the root mean
    // square change that another step would make to log r.
    ENTROPY_QUASI_NEWTON,
    // A Gram matrix at every step, for which `gram` exists on all
    // ranks. The sums are fine, and the tolerance is on the gradient's largest entry.
    ENTROPY_NEWTON,
} EntropyMethod;

typedef struct {
    Comm comm;
    Job *job; // is stepped after each iteration; may be NULL
    const EntropyOperations *operations;
    void *rows;
    int size, sum_count; // of θ, and of the basis of add_sums
    int dense_size;      // leading features whose whole Hessian is formed

    int64_t row_count;               // this rank's
    const double *weights, *offsets; // q and o; NULL for 1 and 0
    double offset_factor;            // on the offsets
    double total_weight;             // Σ q over all ranks
    // Each q counts units, so the effective rows are their effective share, times Σ q.
    bool has_counts;
    const double *target, *precisions;
    double bound;

    EntropyMethod method;
    double jitter, damping; // the least factor on the Hessian's diagonal, less 1; and a term in it
    double tolerance;
    int64_t max_steps;
    double
        wanted_effective_rows; // or 0; a quasi-Newton solve ends once it is clear that it has fewer
} EntropyProblem;

// All that an iteration hands to the next: an array of doubles that a checkpoint can keep.
int64_t entropy_state_size(int features);
double *entropy_theta(double *state);

// Forgets the iterations, and keeps θ as the start.
void entropy_restart(double *state);

typedef struct {
    bool converged; // it gives up early once it is certain that no weights meet the target
    bool is_singular, falls_short; // the last, of the wanted effective rows
    double residual, effective_rows;
    int64_t steps;
} EntropyOutcome;

// Collective. Fills r for this rank's rows, with a weighted mean of 1. θ has the same bits on any
// number of ranks, if the Gram matrix has.
Status entropy_solve(const EntropyProblem *problem, double *state, double *ratios,
                     EntropyOutcome *outcome);

// The state and the solver's own arrays.
double entropy_bytes(double features, double dense_size);
