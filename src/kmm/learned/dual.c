#include "kmm/learned/dual.h"

#include "base/exponential.h"
#include "stats/moments.h"
#include "stats/sample.h"

_Static_assert((int)TILE_ROWS <= (int)ENTROPY_TILE_ROWS, "the solver takes a whole tile");

// ψ″ is 0 at the bound. A little is left, as the row may come off it.
static const double CURVATURE_AT_BOUND = 0.02;

// The jitter outweighs float32 rounding, and the damping stands for rows that a sample lacks.
static const double JITTER = 3e-6, UNSAMPLED_ROWS = 0.002, LEAST_DAMPING = 1e-9;

typedef struct {
    DesignRows of;
    const EntropyProblem *problem;
    float *raw;           // θ, for the raw features
    const double *ratios; // the solver's
} Rows;

double dual_bytes(double features, double dense_size) {
    return entropy_bytes(features, dense_size) + dense_size * (4 * dense_size + 5200);
}

void prior_precisions(const Design *design, double n, double *precisions) {
    for (int g = 0; g < design->term_count; g++)
        for (int k = 0; k < design->layouts[g].size; k++)
            precisions[design->layouts[g].first + k] = 1 / (n * design->terms[g].variance);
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
    const int count = tile_load(rows->of.design->tile, rows->of.rows, first);
    design_scores(rows->of.design, rows->raw, count, found);
    const float *offsets = rows->of.offsets ? matrix_rows(rows->of.offsets, first, count) : NULL,
                factor = (float)rows->problem->offset_factor;
    for (int i = 0; i < count; i++)
        scores[i] = offsets ? found[i] + factor * offsets[i] : found[i];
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

// Draws rows by their curvature, since a uniform sample misses the few that hold most of it.
// `mean` is the mean curvature.
static Status draw_hessian_rows(const Rows *rows, Arena *arena, PrioritySample *sample,
                                double *mean) {
    const EntropyProblem *p = rows->problem;
    const RowMatrix *table = rows->of.rows.table;
    SCOPED_ARENA(scratch);
    // Mostly they are the ratios, and a table that streams has no room for a copy.
    const bool are_ratios =
        comm_largest(p->comm, rows->ratios, p->row_count) < p->bound && !table->weights;
    const int64_t copied = are_ratios ? 0 : p->row_count;
    double *copy = ARENA_ARRAY(&scratch, double, copied);
    TRY(comm_agree(p->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < copied; i++)
        copy[i] = row_weight(table, i) * rows->ratios[i] *
                  (rows->ratios[i] < p->bound ? 1 : CURVATURE_AT_BOUND);
    const double *curvatures = are_ratios ? rows->ratios : copy;
    *mean = weights_total(p->comm, table->rows, curvatures).mean;
    return priority_sample(p->comm, table, curvatures, random_key(0, "Hessian"),
                           rows->of.hessian_rows, arena, sample);
}

static Status add_gram(void *context, const double *theta, double *gram, double *diagonal) {
    (void)theta;
    const Rows *rows = context;
    const EntropyProblem *p = rows->problem;
    const RowMatrix *table = rows->of.rows.table;
    SCOPED_ARENA(scratch);
    PrioritySample sample;
    double mean;
    TRY(draw_hessian_rows(rows, &scratch, &sample, &mean));
    float *features = arena_alloc(&scratch, sample.count, table->width * sizeof(float)),
          *codes = arena_alloc(&scratch, sample.count, table->code_width * sizeof(float));
    double *curvatures = ARENA_ARRAY(&scratch, double, sample.count);
    TRY(comm_agree(p->comm, arena_status(&scratch)));
    TRY(rows_collect(p->comm, row_source_of(table), sample.rows, sample.count, features));
    if (table->code_width > 0)
        TRY(rows_collect(p->comm, row_codes_of(table), sample.rows, sample.count, codes));
    if (p->comm.rank != 0)
        return STATUS_OK;
    for (int i = 0; i < sample.count; i++)
        curvatures[i] = mean * sample.weighted[i];
    const LearnedRows drawn = {.count = sample.count, .features = features, .codes = codes};
    return design_add_gram(rows->of.design, drawn, curvatures, p->dense_size, gram, diagonal);
}

Status dual_solve(DesignRows rows, EntropyProblem problem, double *state, double *ratios,
                  EntropyOutcome *outcome) {
    static const EntropyOperations operations = {set_theta, load_scores, exponentiate,
                                                 add_sums,  finish_sums, add_gram};
    SCOPED_ARENA(scratch);
    Rows context = {rows, &problem, ARENA_ARRAY(&scratch, float, rows.design->raw_size), ratios};
    TRY(comm_agree(problem.comm, arena_status(&scratch)));
    problem.operations = &operations;
    problem.rows = &context;
    problem.size = rows.design->size;
    problem.sum_count = rows.design->raw_size;
    problem.row_count = rows.rows.count;
    problem.weights = rows.rows.weights;
    problem.jitter = JITTER;
    problem.damping = rows.rows.table->rows.total <= rows.hessian_rows
                          ? LEAST_DAMPING
                          : UNSAMPLED_ROWS / rows.hessian_rows;
    TRY(entropy_solve(&problem, state, ratios, outcome));
    return outcome->is_singular
               ? FAIL("the solve under the learned kernel broke down; try --kernel gaussian")
               : STATUS_OK;
}
