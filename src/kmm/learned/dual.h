// Kernel Mean Matching with an entropy penalty, through its dual. With q the rows' own weights, μ
// the test rows' mean of φ and λ the precisions, the weights are q_i r_i, r_i = min(B, exp
// θ·φ(x_i)), for the θ that minimises
//
//     Σ q_i ψ(θ·φ(x_i)) / Σ q_i − θ·μ + ½ Σ λ_k θ_k²,   ψ′(f) = min(B, exp f)
//
// At that θ each feature's gap, μ_k less its weighted mean, is λ_k θ_k. The constant has λ = 0.
#pragma once

#include "job/job.h"
#include "kmm/learned/features/design.h"
#include "qp/qp.h"

// The largest B. Above it, the fixed-point sums could be rounded.
#define MAX_RATIO 1e6

typedef struct {
    Comm comm;
    Job *job; // is stepped after each iteration; NULL for a solve on one rank alone
    const Design *design;
    LearnedRows rows;    // this rank's
    double total_weight; // Σ q over all ranks
    LearnedRows sample;  // on rank 0: the rows that the Hessian is taken from
    bool is_sample_whole;
    int dense_size; // leading features whose whole Hessian is formed; the rest get its diagonal
    const double *target, *precisions;
    double bound;
    double tolerance; // on the root mean square change that another step would make to log r
    int64_t max_steps;
} DualProblem;

// All that an iteration hands to the next: an array of doubles that a checkpoint can keep.
int64_t dual_state_size(int features);
double *dual_theta(double *state);

// Forgets the iterations, and keeps θ as the start.
void dual_restart(double *state);

typedef struct {
    QpOutcome solve;
    double effective_rows;
} DualOutcome;

// Collective. Fills r for this rank's rows. θ has the same bits on any number of ranks.
Status dual_solve(const DualProblem *problem, double *state, double *ratios, DualOutcome *outcome);

// Local. For the tile that is loaded: scores[i] = θ·φ(x_i) and ratios[i] = r_i.
void dual_ratios(const Design *design, const float *raw, int count, double bound, float *scores,
                 double *ratios);

double dual_bytes(double features, double dense_size);
