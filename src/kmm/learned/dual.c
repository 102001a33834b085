#include "kmm/learned/dual.h"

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

static void find_scores(const Design *design, const float *raw, int count, double *scores) {
    float found[TILE_ROWS];
    design_scores(design, raw, count, found);
    for (int i = 0; i < count; i++)
        scores[i] = found[i];
}

static void exponentiate_on(const Tile *tile, int count, double *values) {
    float powers[TILE_ROWS] = {0};
    for (int i = 0; i < count; i++) {
        const float score = (float)values[i];
        powers[i] = score > -80 ? (score < 80 ? score : 80) : -80;
    }
    tile_exponentiate(tile, powers);
    for (int i = 0; i < count; i++)
        values[i] = powers[i];
}

void dual_ratios(const Design *design, const float *raw, int count, double bound, double *ratios) {
    find_scores(design, raw, count, ratios);
    exponentiate_on(design->tile, count, ratios);
    for (int i = 0; i < count; i++)
        ratios[i] = ratios[i] < bound ? ratios[i] : bound;
}

static void set_theta(void *context, const double *theta) {
    const Rows *rows = context;
    design_raw_coefficients(rows->of.design, theta, rows->raw);
}

static int load_scores(void *context, int64_t first, double *scores) {
    const Rows *rows = context;
    const int count = tile_load(rows->of.design->tile, rows->of.rows, first);
    find_scores(rows->of.design, rows->raw, count, scores);
    return count;
}

static void exponentiate(void *context, int count, double *values) {
    exponentiate_on(((const Rows *)context)->of.design->tile, count, values);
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
        count = tile_load(rows->of.design->tile, sample, first);
        double *curvatures = rows->curvatures + first;
        dual_ratios(rows->of.design, rows->raw, (int)count, p->bound, curvatures);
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
