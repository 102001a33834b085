#include "kmm/raking/raking.h"

#include "comm/memory.h"
#include "kmm/raking/features.h"
#include "stats/moments.h"

#include <string.h>

// A row that the start gave no weight may be needed to meet a target.
static const double MIN_START = 1e-4;

// Under the first, nearly all of a gap is one that no weights could close. Under the second, the
// weights hardly move.
static const double SMALL_RIDGE = 1e-4, LARGE_RIDGE = 1e4;

// The tolerance is in deviations of a feature. The levels of a category add up to 1, so the Hessian
// is singular without the jitter.
static const double TOLERANCE = 1e-9, JITTER = 1e-10, DAMPING = 1e-12;

enum { MAX_STEPS = 100, BISECTIONS = 12 };

// The offsets are the logs of the start's ratios, and their factor is the power of the start.
typedef struct {
    EntropyProblem problem;
    RakedFeatures features;
    double *state, *precisions, *ratios;
    double ridge, effective_rows;
} Raker;

double raking_bytes(double own_rows, double width) {
    return 8 * own_rows + raked_features_bytes(width) + entropy_bytes(width + 1, width + 1);
}

// Without a ridge, there is no solution if no weights meet the targets.
static Status solve_afresh(Raker *raker, double ridge, bool *has_solution) {
    memset(raker->state, 0, entropy_state_size(raker->problem.size) * sizeof(double));
    raker->ridge = ridge;
    for (int k = 1; k < raker->problem.size; k++)
        raker->precisions[k] = ridge;
    EntropyOutcome outcome;
    TRY(entropy_solve(&raker->problem, raker->state, raker->ratios, &outcome));
    *has_solution = outcome.converged;
    raker->effective_rows = outcome.effective_rows;
    return STATUS_OK;
}

// A feature is left free if it is constant, or if its target is beyond every row.
static void choose_features(const RakedFeatures *features, const FeatureMoments *moments) {
    for (int k = 0; k < features->matrix->width; k++) {
        const FeatureMoments m = moments[k];
        const double slack = 1e-10 * m.deviation, target = features->targets[k];
        const bool is_in_range = target >= m.min - slack && target <= m.max + slack;
        features->factors[k] = is_in_range && m.deviation > 0 ? 1 / m.deviation : 0;
    }
}

// The gaps that a small ridge leaves are those of the targets in conflict. The largest are freed,
// and more of them in each round, so that there are few rounds.
static Status meet_targets(Raker *raker, bool frees_conflicts) {
    const int width = raker->features.matrix->width;
    double share = 0.8;
    for (int freed = 1; freed > 0; share *= 0.8) {
        bool has_solution;
        TRY(solve_afresh(raker, 0, &has_solution));
        if (has_solution)
            break;
        TRY(solve_afresh(raker, SMALL_RIDGE, &has_solution));
        double largest = 0;
        for (int k = 0; k < width; k++)
            largest = fmax(largest, fabs(raker->features.gaps[k]));
        freed = 0;
        for (int k = 0; k < width && frees_conflicts; k++) {
            if (fabs(raker->features.gaps[k]) > share * largest) {
                raker->features.factors[k] = 0;
                freed++;
            }
        }
    }
    return STATUS_OK;
}

typedef Status (*Attempt)(Raker *raker, double setting, bool *has_solution);

static Status try_start_power(Raker *raker, double power, bool *has_solution) {
    raker->problem.offset_factor = power;
    return solve_afresh(raker, raker->ridge, has_solution);
}

static Status try_log_ridge(Raker *raker, double log_ridge, bool *has_solution) {
    return solve_afresh(raker, exp(log_ridge), has_solution);
}

// Leaves the weights of the setting nearest to `failing` that keeps the rows.
static Status bisect(Raker *raker, Attempt attempt, double passing, double failing, double rows) {
    bool has_solution;
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (passing + failing) / 2;
        TRY(attempt(raker, middle, &has_solution));
        const bool has_passed = has_solution && raker->effective_rows >= rows;
        if (has_passed && raker->effective_rows < 1.005 * rows)
            return STATUS_OK;
        *(has_passed ? &passing : &failing) = middle;
    }
    return attempt(raker, passing, &has_solution);
}

static Status keep_effective_rows(const Raking *raking, const FeatureMoments *moments, Raker *raker,
                                  bool *is_regularised) {
    const double wanted = raking->min_effective_rows;
    if (raker->effective_rows >= wanted)
        return STATUS_OK;
    bool has_solution = false;
    if (raking->start)
        TRY(try_start_power(raker, 0, &has_solution));
    if (has_solution && raker->effective_rows >= wanted)
        return bisect(raker, try_start_power, 0, 1, wanted);
    *is_regularised = true;
    choose_features(&raker->features, moments);
    return bisect(raker, try_log_ridge, log(LARGE_RIDGE), log(SMALL_RIDGE), wanted);
}

// The free features' too. A feature without spread is measured in its own unit.
static Status measure_gaps(Comm comm, const Raking *raking, const double *weights,
                           FeatureMoments *moments, double *gaps) {
    for (int k = 0; k < raking->rows->width; k++)
        gaps[k] = moments[k].deviation > 0 ? moments[k].deviation : 1;
    TRY(feature_moments(comm, raking->rows, weights, moments));
    for (int k = 0; k < raking->rows->width; k++)
        gaps[k] =
            isnan(moments[k].mean) ? INFINITY : (moments[k].mean - raking->targets[k]) / gaps[k];
    return STATUS_OK;
}

static Status raker_create(Job *job, const Raking *raking, double *ratios, Arena *arena,
                           Raker *raker) {
    const RowMatrix *rows = raking->rows;
    const int size = rows->width + 1;
    double *offsets = raking->start ? ARENA_ARRAY(arena, double, rows->rows.count) : NULL;
    double *target = ARENA_ARRAY(arena, double, size);
    *raker = (Raker){.features = {&raker->problem, rows, raking->targets, .ratios = ratios},
                     .state = ARENA_ARRAY(arena, double, entropy_state_size(size)),
                     .precisions = ARENA_ARRAY(arena, double, size),
                     .ratios = ratios};
    raked_features_alloc(arena, &raker->features);
    TRY(comm_agree(job->comm, arena_status(arena)));
    target[0] = 1;
    for (int64_t i = 0; i < rows->rows.count && offsets; i++)
        if (row_weight(rows, i) > 0)
            offsets[i] = log(fmax(raking->start[i] / row_weight(rows, i), MIN_START));
    raker->problem = (EntropyProblem){.comm = job->comm,
                                      .job = job,
                                      .operations = &raked_operations,
                                      .rows = &raker->features,
                                      .size = size,
                                      .sum_count = size,
                                      .dense_size = size,
                                      .row_count = rows->rows.count,
                                      .weights = rows->weights,
                                      .has_counts = rows->counted_rows > 0,
                                      .offsets = offsets,
                                      .offset_factor = 1,
                                      .total_weight = (double)rows->rows.total,
                                      .target = target,
                                      .precisions = raker->precisions,
                                      .bound = raking->bound,
                                      .method = ENTROPY_NEWTON,
                                      .jitter = JITTER,
                                      .damping = DAMPING,
                                      .tolerance = TOLERANCE,
                                      .max_steps = MAX_STEPS};
    return STATUS_OK;
}

Status rake(const Job *job, const Raking *raking, double *weights, RakingOutcome *outcome) {
    const RowMatrix *rows = raking->rows;
    const Comm comm = job->comm;
    TRY(comm_agree(comm, memory_reserve_blas()));
    TRY(memory_check(comm, raking_bytes((double)rows->rows.count, rows->width),
                     "matching every mean and share exactly"));
    // Raking keeps no state, and a save here would drop that of the solve before it.
    Job unsaved = *job;
    unsaved.checkpoint.path = NULL;
    SCOPED_ARENA(scratch);
    FeatureMoments *moments = ARENA_ARRAY(&scratch, FeatureMoments, rows->width);
    Raker raker;
    TRY(raker_create(&unsaved, raking, weights, &scratch, &raker));
    TRY(feature_moments(comm, rows, rows->weights, moments));
    choose_features(&raker.features, moments);
    TRY(meet_targets(&raker, raking->frees_conflicts));
    TRY(keep_effective_rows(raking, moments, &raker, &outcome->is_regularised));
    for (int64_t i = 0; i < rows->rows.count; i++)
        weights[i] *= row_weight(rows, i);
    return measure_gaps(comm, raking, weights, moments, outcome->gaps);
}
