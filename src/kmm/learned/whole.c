// exact under the learned kernel: all ranks solve one problem on the whole tables.
#include "kmm/learned/model.h"
#include "kmm/learned/path.h"

// The ridge is strong after odds from all the rows, so a rough Hessian serves, unless there are the
// many levels of a large category.
static int hessian_rows(const LearnedSetup *setup) {
    const int64_t enough = max_i64(4096, 16 * (int64_t)setup->design.size);
    return (int)min_i64(setup->hessian_rows.count, setup->refinement ? enough : INT32_MAX);
}

static Status solve_whole(const Task *task, PathSolver *solver, double *weights) {
    const LearnedSetup *setup = solver->setup;
    path_start(solver);
    TRY(JOB_KEEP_STRUCT(task->job, "learned/search", VALUE_DOUBLE, &solver->search));
    TRY(job_keep(task->job, "learned/state", VALUE_DOUBLE, entropy_state_size(setup->design.size),
                 solver->state));
    const Refinement *refinement = setup->refinement;
    const DesignRows rows = {&setup->design, learned_rows_of(task->train), hessian_rows(setup),
                             refinement ? &refinement->offsets[0] : NULL};
    const EntropyProblem problem = {.comm = task->comm,
                                    .job = task->job,
                                    .total_weight = (double)task->plan->n_train,
                                    .target = setup->targets};
    QpOutcome outcome;
    TRY(path_solve(solver, rows, problem, weights, &outcome));
    SolveTally tally = {0};
    tally_add(&tally, outcome, 1);
    tally_report(&tally, task->outcome);
    task->outcome->kernel_strength = exp(solver->search.log_strength);
    return STATUS_OK;
}

// Where the odds remember their rows, matching repairs those rows alone, and would spoil the odds
// of any others. So the model is then the odds as they are, unless --min-ess has weakened them.
static bool keeps_matching(const Refinement *refinement, const KmmPlan *plan, double strength) {
    return !refinement || !refinement->remembers_rows || (plan->min_ess > 0 && strength < 1);
}

static void add_refinement(const Refinement *refinement, bool is_matched, float strength,
                           LearnedModel *model) {
    const float share = is_matched ? strength : 1;
    model->ensemble = *refinement->ensemble;
    model->ensemble_factor = share * refinement->factor;
    for (int k = 0; k < model->count; k++)
        model->coefficients[k] = (is_matched ? model->coefficients[k] : 0) +
                                 (refinement->has_kernel_terms ? share * refinement->raw[k] : 0);
}

static Status solve(const Task *task, double *weights) {
    SCOPED_ARENA(scratch);
    SCOPED_STATE(kept, task->job);
    LearnedSetup setup;
    TRY(learned_setup(task, &scratch, &setup));
    job_phase(task->job, "solve");
    KmmOutcome *outcome = task->outcome;
    PathSolver solver = path_solver(task->plan, &setup, &scratch);
    LearnedModel *model = ARENA_ARRAY(&outcome->arena, LearnedModel, 1);
    float *raw = ARENA_ARRAY(&outcome->arena, float, setup.design.raw_size);
    tile_reserve_memory(setup.design.tile, min_i64(task->train->rows.count, MAX_SAMPLE_ROWS),
                        &scratch);
    tile_remember(setup.design.tile, learned_rows_of(task->train));
    TRY(comm_agree(task->comm, arenas_status(&scratch, &outcome->arena)));
    TRY(solve_whole(task, &solver, weights));
    design_raw_coefficients(&setup.design, entropy_theta(solver.state), raw);
    *model =
        (LearnedModel){.kernel = setup.kernel, .count = setup.design.raw_size, .coefficients = raw};
    const bool is_matched = keeps_matching(setup.refinement, task->plan, outcome->kernel_strength);
    if (setup.refinement)
        add_refinement(setup.refinement, is_matched, (float)outcome->kernel_strength, model);
    outcome->model = (WeightModel){&learned_model_type, model, task->plan->bound, !is_matched};
    scale_into_band(task->comm, task->plan, task->train, weights);
    return STATUS_OK;
}

static void forecast(CostTerms s, PhaseCost *means, PhaseCost *solving) {
    const double passes = 4, raw_features = 2.0 * s.plan->width + 500;
    *means = learned_setup_work(s);
    *solving = (PhaseCost){.bytes = passes * 24 * raw_features,
                           .messages = 4 * passes + 10,
                           .other_seconds = learned_pass_seconds(s, passes * s.n / s.P)};
}

static double bytes(const KmmPlan *plan, Comm comm) {
    // A Hessian's rows are drawn by their curvatures.
    return learned_setup_bytes(plan, comm, 9.0 * (double)plan->n_train / comm.size);
}

const WeightingMethod learned_exact_method = {.name = KMM_EXACT,
                                              .kernel = KMM_LEARNED,
                                              .accepts = ACCEPTS_MIN_ESS,
                                              .can_stream = true,
                                              .plan = learned_plan,
                                              .bytes = bytes,
                                              .forecast = forecast,
                                              .solve = solve,
                                              .model = &learned_model_type};
