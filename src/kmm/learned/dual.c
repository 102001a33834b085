#include "kmm/learned/dual.h"

#include "base/exponential.h"

_Static_assert((int)TILE_ROWS <= (int)ENTROPY_TILE_ROWS, "the solver takes a whole tile");

// ψ″ is 0 at the bound. A little is left, as the row may come off it.
static const double CURVATURE_AT_BOUND = 0.02;

// The jitter outweighs float32 rounding, and the damping stands for rows that a sample lacks.
static const double JITTER = 3e-6, UNSAMPLED_ROWS = 0.2, LEAST_DAMPING = 1e-9;

typedef struct {
    DesignRows of;
    const EntropyProblem *problem;
    float *raw;         // θ, for the raw features
    double *curvatures; // [sample.count]
} Rows;

double dual_bytes(double features, double dense_size) {
    return entropy_bytes(features, dense_size) + dense_size * (4 * dense_size + 5200);
}

void prior_precisions(const Design *design, double n, double *precisions) {
    for (int g = 0; g < design->term_count; g++)
        for (int k = 0; k < design->layouts[g].size; k++)
            precisions[design->layouts[g].first + k] = 1 / (n * design->terms[g].variance);
}

// Loads a tile from `first` on, and counts its rows.
static int find_scores(const Rows *rows, LearnedRows table, const RowMatrix *offsets, int64_t first,
                       float *scores) {
    const int count = tile_load(rows->of.design->tile, table, first);
    design_scores(rows->of.design, rows->raw, count, scores);
    const float *own = offsets ? matrix_rows(offsets, first, count) : NULL,
                factor = (float)rows->problem->offset_factor;
    for (int i = 0; own && i < count; i++)
        scores[i] += factor * own[i];
    return count;
}

static inline float ratio_of(float score) {
    return exponential(score > -80 ? (score < 80 ? score : 80) : -80);
}

void ratios_of_scores(const float *scores, int count, double bound, double *ratios) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const double ratio = ratio_of(scores[i]);
        ratios[i] = ratio < bound ? ratio : bound;
    }
}

void dual_ratios(const Design *design, const float *raw, int count, double bound, double *ratios) {
    float scores[TILE_ROWS];
    design_scores(design, raw, count, scores);
    ratios_of_scores(scores, count, bound, ratios);
}

static void set_theta(void *context, const double *theta) {
    const Rows *rows = context;
    design_raw_coefficients(rows->of.design, theta, rows->raw);
}

static int load_scores(void *context, int64_t first, double *scores) {
    const Rows *rows = context;
    float found[TILE_ROWS];
    const int count = find_scores(rows, rows->of.rows, rows->of.offsets, first, found);
    for (int i = 0; i < count; i++)
        scores[i] = found[i];
    return count;
}

static void exponentiate(void *context, int count, double *values) {
    (void)context;
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] = ratio_of((float)values[i]);
}

static void add_sums(void *context, int count, const double *weights, FixedSums sums) {
    design_add_sums(((const Rows *)context)->of.design, count, weights, sums.values);
}

static void finish_sums(void *context, const double *totals, double *sums) {
    design_sums_from_raw(((const Rows *)context)->of.design, totals, sums);
}

static Status add_gram(void *context, const double *theta, double *gram, double *diagonal) {
    const Rows *rows = context;
    const EntropyProblem *p = rows->problem;
    const LearnedRows sample = rows->of.sample;
    if (p->comm.rank != 0)
        return STATUS_OK;
    double total = 0;
    for (int64_t i = 0; i < sample.count; i++)
        total += sample.weights ? sample.weights[i] : 1;
    set_theta(context, theta);
    for (int64_t first = 0, count; first < sample.count; first += count) {
        float scores[TILE_ROWS];
        count = find_scores(rows, sample, rows->of.sample_offsets, first, scores);
        double *curvatures = rows->curvatures + first;
        ratios_of_scores(scores, (int)count, p->bound, curvatures);
        for (int i = 0; i < count; i++)
            curvatures[i] *= (curvatures[i] < p->bound ? 1 : CURVATURE_AT_BOUND) *
                             (sample.weights ? sample.weights[first + i] : 1) / fmax(total, 1e-300);
    }
    return design_add_gram(rows->of.design, sample, rows->curvatures, p->dense_size, gram,
                           diagonal);
}

Status dual_solve(DesignRows rows, EntropyProblem problem, double *state, double *ratios,
                  EntropyOutcome *outcome) {
    static const EntropyOperations operations = {set_theta, load_scores, exponentiate,
                                                 add_sums,  finish_sums, add_gram};
    SCOPED_ARENA(scratch);
    Rows context = {rows, &problem, ARENA_ARRAY(&scratch, float, rows.design->raw_size),
                    ARENA_ARRAY(&scratch, double, rows.sample.count)};
    TRY(comm_agree(problem.comm, arena_status(&scratch)));
    problem.operations = &operations;
    problem.rows = &context;
    problem.size = rows.design->size;
    problem.sum_count = rows.design->raw_size;
    problem.row_count = rows.rows.count;
    problem.weights = rows.rows.weights;
    problem.jitter = JITTER;
    problem.damping =
        rows.is_sample_whole ? LEAST_DAMPING : UNSAMPLED_ROWS / (double)rows.sample.count;
    TRY(entropy_solve(&problem, state, ratios, outcome));
    return outcome->is_singular
               ? FAIL("the solve under the learned kernel broke down; try --kernel gaussian")
               : STATUS_OK;
}
