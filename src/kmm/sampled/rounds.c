// In each round the ranks split a run of units, fetch the rows of their samples, solve, and add the
// solutions back in fixed point, where the order of the additions cannot matter.
#include "kmm/sampled/rounds.h"

#include "comm/memory.h"
#include "kmm/sampled/samples.h"
#include "stats/fixed_sum.h"

#include <string.h>

// What is known of a row: Σ β · shard share in fixed point, and Σ shard size, over its units.
enum { WEIGHT_SUM, SHARD_ROWS, TOTALS_WIDTH };

typedef struct {
    const Task *task;
    Samples samples;
    const UnitSolver *solver;
    double sum_scale;
    double *beta;
    // For the rows of this rank's samples in this round.
    int64_t *rows, *row_totals;
    float *values, *codes;
    double *row_weights;
    char *extras;
} Rounds;

static double choose_sum_scale(const KmmPlan *plan, bool is_weighted) {
    const double max_sum = kmm_limits(plan, plan->sample_size).max_sum;
    const double largest = is_weighted ? max_sum : fmin(plan->bound, max_sum);
    const double mean_draws =
        (double)plan->samples * (double)plan->sample_size / (double)plan->n_train;
    return fixed_scale(largest, 4 * mean_draws + 64);
}

static Status rounds_prepare(const Task *task, const UnitSolver *solver, Arena *arena,
                             Rounds *rounds) {
    const KmmPlan *plan = task->plan;
    const int64_t units = solver->units_per_rank, size = plan->sample_size;
    // Bootstrap samples may be followed by as many as hold all the rows.
    const int64_t max_samples =
        plan->samples + (draws_with_replacement(plan) ? divide_up(plan->n_train, size) : 0);
    const int64_t max_rows = min_i64(divide_up(units, plan->shards) + 1, max_samples) * size;
    *rounds = (Rounds){
        .task = task,
        .solver = solver,
        .sum_scale = choose_sum_scale(plan, task->train->weights != NULL),
        .beta = ARENA_ARRAY(arena, double, size),
        .rows = ARENA_ARRAY(arena, int64_t, max_rows),
        .row_totals = ARENA_ARRAY(arena, int64_t, max_rows * TOTALS_WIDTH),
        .values = ARENA_ARRAY(arena, float, max_rows * plan->width),
        .codes = arena_alloc(arena, max_rows, task->train->code_width * sizeof(float)),
        .extras = arena_alloc(arena, max_rows, solver->extras.row_bytes),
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

// The sample's rows start at `at` in this round's arrays.
static Status solve_unit(const Rounds *rounds, const Unit *unit, int64_t at, SolveTally *tally) {
    const KmmPlan *plan = rounds->task->plan;
    const int64_t size = unit->sample.rows.count, shard_rows = shard_at(plan, unit->shard).count;
    QpOutcome outcome;
    TRY(rounds->solver->solve(rounds->solver->context, unit, rounds->beta, &outcome));
    tally_add(tally, outcome, size);
    const double factor =
        shard_weight(rounds->task, unit->shard) / (double)plan->n_test * rounds->sum_scale;
    for (int64_t i = 0; i < size; i++) {
        int64_t *totals = rounds->row_totals + (at + i) * TOTALS_WIDTH;
        totals[WEIGHT_SUM] += fixed_steps(rounds->beta[i], factor);
        totals[SHARD_ROWS] += shard_rows;
    }
    return STATUS_OK;
}

static Status solve_units(const Rounds *rounds, int64_t first_unit, int64_t end_unit,
                          SolveTally *tally) {
    const RowMatrix *train = rounds->task->train;
    const int64_t shards = rounds->task->plan->shards;
    for (int64_t next = first_unit, at = 0; next < end_unit;) {
        const int64_t sample = next / shards, end = min_i64(end_unit, (sample + 1) * shards);
        const int size = samples_size(&rounds->samples, sample);
        double *weights = rounds->row_weights ? rounds->row_weights + at : NULL;
        Unit unit = {.sample = {.rows = {size, 0, size},
                                .width = train->width,
                                .values = rounds->values + at * train->width,
                                .weights = weights,
                                .code_width = train->code_width,
                                .codes = rounds->codes + at * train->code_width},
                     .extras = rounds->extras + at * rounds->solver->extras.row_bytes,
                     .is_new_sample = true};
        if (weights && !scale_to_mean_one(weights, size))
            next = end;
        for (; next < end; next++, unit.is_new_sample = false) {
            unit.shard = next % shards;
            TRY(solve_unit(rounds, &unit, at, tally));
        }
        at += size;
    }
    return STATUS_OK;
}

// The route then also serves to send the totals back.
static Status fetch_samples(const Rounds *rounds, int count, Arena *arena, RowRoute **route) {
    const RowMatrix *train = rounds->task->train;
    const RowFetch arrays[] = {{.source = row_source_of(train), .out = rounds->values},
                               {.source = row_codes_of(train), .out = rounds->codes},
                               {.source = {.rows = train->rows,
                                           .row_bytes = train->weights ? sizeof(double) : 0,
                                           .data = train->weights},
                                .out = rounds->row_weights},
                               {.source = rounds->solver->extras, .out = rounds->extras}};
    const size_t max_bytes = max_i64((int64_t)fetched_row_bytes(arrays, LENGTH_OF(arrays)),
                                     TOTALS_WIDTH * sizeof(int64_t));
    TRY(rows_route(rounds->task->comm, train->rows.total, max_bytes, rounds->rows, count, arena,
                   route));
    route_fetch(*route, arrays, LENGTH_OF(arrays));
    return STATUS_OK;
}

// This rank solves `count` units from `first_unit` on.
static Status run_round(Rounds *rounds, int64_t first_unit, int64_t count, int64_t *totals,
                        SolveTally *tally) {
    const Task *task = rounds->task;
    const int64_t shards = task->plan->shards, first_sample = first_unit / shards;
    const int64_t sample_count =
        count > 0 ? divide_up(first_unit + count, shards) - first_sample : 0;
    int row_count = 0;
    for (int64_t i = 0; i < sample_count; i++)
        row_count += samples_size(&rounds->samples, first_sample + i);
    TRY(samples_list(task->comm, &rounds->samples, first_sample, sample_count, rounds->rows));
    SCOPED_ARENA(scratch);
    RowRoute *route;
    TRY(fetch_samples(rounds, row_count, &scratch, &route));

    SolveTally own = {0};
    memset(rounds->row_totals, 0, sizeof(int64_t) * row_count * TOTALS_WIDTH);
    TRY(comm_agree(task->comm, solve_units(rounds, first_unit, first_unit + count, &own)));
    tally_merge(task->comm, own, tally);
    route_scatter_add(route, TOTALS_WIDTH, rounds->row_totals, totals);
    return STATUS_OK;
}

Status solve_in_rounds(const Task *task, const UnitSolver *solver, double *weights) {
    const KmmPlan *plan = task->plan;
    const RowRange own = task->train->rows;
    SCOPED_ARENA(scratch);
    int64_t *totals = ARENA_ARRAY(&scratch, int64_t, own.count * TOTALS_WIDTH);
    Rounds rounds;
    TRY(rounds_prepare(task, solver, &scratch, &rounds));

    SCOPED_STATE(state, task->job);
    int64_t next = 0;
    SolveTally tally = {0};
    const int64_t units = rounds.samples.count * plan->shards;
    TRY(job_keep_cursor(task->job, "samples/next", units, &next));
    TRY(JOB_KEEP_STRUCT(task->job, "samples/tally", VALUE_DOUBLE, &tally));
    TRY(job_keep_rows(task->job, "samples/totals", VALUE_INT64, own.total, TOTALS_WIDTH, totals));
    const int64_t grain = solver->keeps_samples_whole ? plan->shards : 1;
    bool was_busy = false;
    while (next < units) {
        const int64_t count = min_i64(units - next, solver->units_per_rank * task->comm.size);
        const RowRange mine = range_of_rank(task->comm, divide_up(count, grain));
        const int64_t first = min_i64(mine.first * grain, count),
                      own_count = min_i64(mine.count * grain, count - first);
        TRY(run_round(&rounds, next + first, own_count, totals, &tally));
        was_busy |= own_count > 0;
        next += count;
        TRY(job_step(task->job, (double)next / (double)units));
    }

    for (int64_t i = 0; i < own.count; i++) {
        const int64_t *row = totals + i * TOTALS_WIDTH;
        const double occurrences = (double)row[SHARD_ROWS] / (double)plan->n_test;
        const double max = plan->bound * row_weight(task->train, i);
        weights[i] =
            max > 0 ? fmin((double)row[WEIGHT_SUM] / rounds.sum_scale / occurrences, max) : 0;
    }
    tally_report(&tally, task->outcome);
    task->outcome->extra_samples = rounds.samples.extra_count;
    task->outcome->busy_ranks = comm_sum_i64(task->comm, was_busy);
    return STATUS_OK;
}

double rounds_bytes(const KmmPlan *plan, Comm comm, int64_t units_per_rank, double extra_bytes) {
    const int64_t all_units = (plan->samples + draws_with_replacement(plan)) * plan->shards;
    const int64_t units = min_i64(units_per_rank, divide_up(all_units, comm.size));
    const double rows = (double)(divide_up(units, plan->shards) * plan->sample_size);
    const double values = rows * 4 * plan->width;
    return 24 * (double)divide_up(plan->n_train, comm.size) + rows * (24 + extra_bytes) + values +
           fetch_bytes(comm, values);
}
