// vfkmm and evfkmm under the learned kernel: each rank solves bootstrap samples against test
// shards.
#include "kmm/learned/path.h"
#include "kmm/sampled/rounds.h"
#include "kmm/sampled/sampled.h"

// A solve takes time linear in its rows, so samples can be far larger than a Gram matrix allows.
// A sample's noise stays in the weights, so it grows with the table: in proportion, and then as its
// root.
enum {
    MIN_USUAL_SAMPLE = 1600,
    SLOWER_FROM = 16384,
    MAX_USUAL_SAMPLE = 1 << 19,
    ROWS_PER_ROUND = 1 << 17,
    HESSIAN_ROWS = 4096
};

static Status plan_bootstrap(const KmmOptions *options, KmmPlan *plan) {
    const double half = (double)plan->n_train / 2, grown = fmin(half, sqrt(half * SLOWER_FROM));
    plan_units(options, (int64_t)clip(grown, MIN_USUAL_SAMPLE, MAX_USUAL_SAMPLE), plan);
    return learned_plan(options, plan);
}

static int64_t units_per_rank(const KmmPlan *plan) {
    const int64_t units = (int64_t)clip(
        ROWS_PER_ROUND * 16.0 / (double)(plan->sample_size * (plan->width + 16)), 1, 256);
    return plan->shards <= 16 * units ? round_up(units, plan->shards) : 16 * units;
}

static Status solve_unit(void *context, const Unit *unit, double *weights, QpOutcome *outcome) {
    PathSolver *solver = context;
    const Design *design = &solver->setup->design;
    const LearnedRows rows = learned_rows_of(&unit->sample);
    DesignRows of_unit = {design, rows, .hessian_rows = HESSIAN_ROWS};
    const RowMatrix offsets = {
        .rows = unit->sample.rows, .width = 1, .values = (float *)unit->extras};
    if (solver->setup->refinement)
        of_unit.offsets = &offsets;
    const EntropyProblem problem = {.comm = comm_wrap(MPI_COMM_SELF),
                                    .total_weight = (double)rows.count,
                                    .target = solver->setup->targets + unit->shard * design->size};
    if (unit->is_new_sample)
        tile_remember(design->tile, rows);
    path_start(solver);
    TRY(path_solve(solver, of_unit, problem, weights, outcome));
    outcome->residual *= (double)rows.count; // the tally takes it per row
    return STATUS_OK;
}

static Status solve(const Task *task, double *weights) {
    SCOPED_ARENA(scratch);
    SCOPED_STATE(kept, task->job);
    LearnedSetup setup;
    TRY(learned_setup(task, &scratch, &setup));
    job_phase(task->job, "solve");
    PathSolver solver = path_solver(task->plan, &setup, &scratch);
    tile_reserve_memory(setup.design.tile, min_i64(task->plan->sample_size, MAX_SAMPLE_ROWS),
                        &scratch);
    TRY(comm_agree(task->comm, arena_status(&scratch)));
    // The targets already allow for the shards' weights, so the shards are averaged by their rows.
    const UnitSolver units = {.context = &solver,
                              .units_per_rank = units_per_rank(task->plan),
                              .extras = setup.refinement
                                            ? row_source_of(&setup.refinement->offsets[0])
                                            : (RowSource){.row_bytes = 0},
                              .solve = solve_unit};
    TRY(solve_in_rounds(task, &units, weights));
    task->outcome->kernel_strength = 1;
    scale_into_band(task->comm, task->plan, task->train, weights);
    return STATUS_OK;
}

static void forecast(CostTerms s, PhaseCost *means, PhaseCost *solving) {
    const double passes = 10, m = (double)s.plan->sample_size;
    const double units =
        ceil(((double)s.plan->samples + ceil(s.n * exp(-(double)s.plan->samples * m / s.n) / m)) *
             s.k / s.P);
    const double rows = ceil(units / s.k) * m,
                 rounds = ceil(units / (double)units_per_rank(s.plan));
    *means = learned_setup_work(s);
    *solving = (PhaseCost){.bytes = rows * (s.b + 56),
                           .messages = 12 * rounds + 12,
                           .exchanges = 4 * rounds + 6,
                           .other_seconds = learned_pass_seconds(s, passes * units * m) +
                                            2 * rows * SECONDS_PER_FETCH};
}

static double bytes(const KmmPlan *plan, Comm comm) {
    return learned_setup_bytes(plan, comm, rounds_bytes(plan, comm, units_per_rank(plan), 0));
}

#define BOOTSTRAP(method, options)                                                                 \
    {                                                                                              \
        .name = (method), .kernel = KMM_LEARNED,                                                   \
        .accepts = ACCEPTS_SAMPLE_SIZE | ACCEPTS_SAMPLES | (options), .plan = plan_bootstrap,      \
        .bytes = bytes, .forecast = forecast, .solve = solve                                       \
    }

const WeightingMethod learned_vfkmm_method = BOOTSTRAP(KMM_VFKMM, 0);
const WeightingMethod learned_evfkmm_method = BOOTSTRAP(KMM_EVFKMM, ACCEPTS_SHARDS);
