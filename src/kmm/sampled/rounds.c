// The sampled solves. A unit of work is one (sample, shard) problem. In each round the ranks split
// a run of units, fetch the rows of their samples, solve, and add the solutions back in fixed
// point, where the order of the additions cannot matter.
#include "kmm/sampled/samples.h"

#include <string.h>

// What is known of a row: Σ β · shard share in fixed point, and Σ shard size, over its units.
enum { WEIGHT_SUM, SHARD_ROWS, TOTALS_WIDTH };

typedef struct {
    const Task *task;
    Samples samples;
    RowSource means;
    int64_t units_per_rank;
    double fixed_point_unit;
    Kernel *kernel;
    QpSolver *solver;
    double *kappa, *beta;
    // For the rows of this rank's samples in this round.
    int64_t *rows, *row_totals;
    float *values;
    double *row_means, *row_weights;
} Rounds;

// About 50 ms of solves, in whole samples where that fits, so that each Gram matrix is built once.
static int64_t units_per_rank(const KmmPlan *plan) {
    const int64_t units = (int64_t)clip(4e7 / square((double)plan->sample_size), 1, 1024);
    return plan->shards <= 16 * units ? round_up(units, plan->shards) : 16 * units;
}

// The finest power of two at which a row's sum cannot overflow.
static double choose_fixed_point_unit(const KmmPlan *plan, bool is_weighted) {
    const double max_sum = kmm_limits(plan, plan->sample_size).max_sum;
    const double largest = is_weighted ? max_sum : fmin(plan->bound, max_sum);
    const double mean_draws =
        (double)plan->samples * (double)plan->sample_size / (double)plan->n_train;
    return exp2(ceil(log2(largest * (4 * mean_draws + 64))) - 62);
}

static Status rounds_prepare(const Task *task, const double *means, Arena *arena, Rounds *rounds) {
    const KmmPlan *plan = task->plan;
    const int64_t units = units_per_rank(plan), size = plan->sample_size;
    // Bootstrap samples may be followed by as many as hold all the rows.
    const int64_t max_samples =
        plan->samples + (draws_with_replacement(plan) ? divide_up(plan->n_train, size) : 0);
    const int64_t max_rows = min_i64(divide_up(units, plan->shards) + 1, max_samples) * size;
    *rounds = (Rounds){
        .task = task,
        .means = {task->train->rows, plan->shards * sizeof(double), means},
        .units_per_rank = units,
        .fixed_point_unit = choose_fixed_point_unit(plan, task->train->weights != NULL),
        .kernel = kernel_create(arena, &plan->bandwidths, plan->width),
        .solver = qp_create(arena, (int)size),
        .kappa = ARENA_ARRAY(arena, double, size),
        .beta = ARENA_ARRAY(arena, double, size),
        .rows = ARENA_ARRAY(arena, int64_t, max_rows),
        .row_totals = ARENA_ARRAY(arena, int64_t, max_rows * TOTALS_WIDTH),
        .values = ARENA_ARRAY(arena, float, max_rows * plan->width),
        .row_means = ARENA_ARRAY(arena, double, max_rows * plan->shards),
        .row_weights = task->train->weights ? ARENA_ARRAY(arena, double, max_rows) : NULL,
    };
    TRY(comm_agree(task->comm, arena_status(arena)));
    return samples_prepare(task, arena, &rounds->samples);
}

// A sample's own weights are scaled to a mean of 1, as the table's are. False if they are all 0.
static bool scale_to_mean_one(double *weights, int size) {
    double mean = 0;
    for (int i = 0; i < size; i++)
        mean += weights[i] / size;
    for (int i = 0; i < size && mean > 0; i++)
        weights[i] /= mean;
    return mean > 0;
}

// The sample's rows start at `at` in this round's arrays, and its Gram matrix is built.
static void solve_unit(Rounds *rounds, int64_t at, int size, int64_t shard, Tally *tally) {
    const KmmPlan *plan = rounds->task->plan;
    QpProblem problem = kmm_problem(plan, size, rounds->kappa);
    problem.base = rounds->row_weights ? rounds->row_weights + at : NULL;
    for (int i = 0; i < size; i++) {
        rounds->kappa[i] = size * rounds->row_means[(at + i) * plan->shards + shard];
        rounds->beta[i] = fmin(1, plan->bound) * (problem.base ? problem.base[i] : 1);
    }
    tally_add(tally, qp_solve(rounds->solver, &problem, rounds->beta), size);

    const int64_t shard_rows = shard_at(plan, shard).count;
    const double factor =
        shard_weight(rounds->task, shard) / (double)plan->n_test / rounds->fixed_point_unit;
    for (int i = 0; i < size; i++) {
        int64_t *totals = rounds->row_totals + (at + i) * TOTALS_WIDTH;
        totals[WEIGHT_SUM] += llrint(rounds->beta[i] * factor);
        totals[SHARD_ROWS] += shard_rows;
    }
}

static void solve_units(Rounds *rounds, int64_t first_unit, int64_t end_unit, Tally *tally) {
    const KmmPlan *plan = rounds->task->plan;
    for (int64_t unit = first_unit, at = 0; unit < end_unit;) {
        const int64_t sample = unit / plan->shards;
        const int size = samples_size(&rounds->samples, sample);
        const Points points = {rounds->values + at * plan->width, size};
        int64_t stride = 0;
        float *gram = qp_gram(rounds->solver, size, &stride);
        kernel_gram(rounds->kernel, points, gram, stride);
        const bool has_weight =
            !rounds->row_weights || scale_to_mean_one(rounds->row_weights + at, size);
        for (; unit < min_i64(end_unit, (sample + 1) * plan->shards); unit++)
            if (has_weight)
                solve_unit(rounds, at, size, unit % plan->shards, tally);
        at += size;
    }
}

// This rank solves `count` units from `first_unit` on.
static Status run_round(Rounds *rounds, int64_t first_unit, int64_t count, int64_t *totals,
                        Tally *tally) {
    const Task *task = rounds->task;
    const int64_t shards = task->plan->shards, first_sample = first_unit / shards;
    const int64_t sample_count =
        count > 0 ? divide_up(first_unit + count, shards) - first_sample : 0;
    int row_count = 0;
    for (int64_t i = 0; i < sample_count; i++)
        row_count += samples_size(&rounds->samples, first_sample + i);
    TRY(samples_list(task->comm, &rounds->samples, first_sample, sample_count, rounds->rows));
    TRY(rows_fetch(task->comm, row_source_of(task->train), rounds->rows, row_count,
                   rounds->values));
    TRY(rows_fetch(task->comm, rounds->means, rounds->rows, row_count, rounds->row_means));
    if (rounds->row_weights)
        TRY(rows_fetch(task->comm, row_weights_of(task->train), rounds->rows, row_count,
                       rounds->row_weights));

    Tally own = {0};
    memset(rounds->row_totals, 0, sizeof(int64_t) * row_count * TOTALS_WIDTH);
    solve_units(rounds, first_unit, first_unit + count, &own);
    tally_merge(task->comm, own, tally);
    return rows_scatter_add(task->comm, task->plan->n_train, TOTALS_WIDTH, rounds->rows,
                            rounds->row_totals, row_count, totals);
}

Status solve_samples(const Task *task, const double *means, double *weights) {
    const KmmPlan *plan = task->plan;
    const RowRange own = task->train->rows;
    SCOPED_ARENA(scratch);
    int64_t *totals = ARENA_ARRAY(&scratch, int64_t, own.count * TOTALS_WIDTH);
    Rounds rounds;
    TRY(rounds_prepare(task, means, &scratch, &rounds));

    SCOPED_STATE(state, task->job);
    int64_t next = 0;
    Tally tally = {0};
    const int64_t units = rounds.samples.count * plan->shards;
    TRY(job_keep_cursor(task->job, "samples/next", units, &next));
    TRY(JOB_KEEP_STRUCT(task->job, "samples/tally", VALUE_DOUBLE, &tally));
    TRY(job_keep_rows(task->job, "samples/totals", VALUE_INT64, own.total, TOTALS_WIDTH, totals));
    bool was_busy = false;
    while (next < units) {
        const int64_t count = min_i64(units - next, rounds.units_per_rank * task->comm.size);
        const RowRange mine = range_of_rank(task->comm, count);
        TRY(run_round(&rounds, next + mine.first, mine.count, totals, &tally));
        was_busy |= mine.count > 0;
        next += count;
        TRY(job_step(task->job, (double)next / (double)units));
    }

    for (int64_t i = 0; i < own.count; i++) {
        const int64_t *row = totals + i * TOTALS_WIDTH;
        const double occurrences = (double)row[SHARD_ROWS] / (double)plan->n_test;
        const double max = plan->bound * row_weight(task->train, i);
        weights[i] =
            max > 0 ? fmin((double)row[WEIGHT_SUM] * rounds.fixed_point_unit / occurrences, max)
                    : 0;
    }
    tally_report(&tally, task->outcome);
    task->outcome->extra_samples = rounds.samples.extra_count;
    task->outcome->busy_ranks = comm_sum_i64(task->comm, was_busy);
    return STATUS_OK;
}

PhaseCost samples_work(CostTerms s) {
    const double m = (double)s.plan->sample_size, drawn = (double)s.plan->samples;
    const bool bootstraps = draws_with_replacement(s.plan);
    const double samples = drawn + (bootstraps ? ceil(s.n * exp(-drawn * m / s.n) / m) : 0);
    const double units = ceil(samples * s.k / s.P), rows = ceil(units / s.k) * m;
    return (PhaseCost){.pairs = rows / m * kernel_gram_pairs(s.plan->width, m),
                       .bytes = rows * (s.b + 8 * s.k + (bootstraps ? 56 : 40)),
                       .messages = 19 * ceil(units / (double)units_per_rank(s.plan)) + 12,
                       .other_seconds =
                           units * solve_seconds(s.rates, m) + 3 * rows * SECONDS_PER_FETCH};
}

double samples_bytes(const KmmPlan *plan, Comm comm) {
    const double size = (double)plan->sample_size,
                 row_bytes = 4.0 * plan->width + 8 * (double)plan->shards;
    return 24 * (double)divide_up(plan->n_train, comm.size) + qp_bytes(size) +
           16 * size * row_bytes;
}
