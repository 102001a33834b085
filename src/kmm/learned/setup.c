#include "kmm/learned/setup.h"

#include "comm/memory.h"
#include "comm/rows.h"
#include "kmm/learned/refine/refine.h"
#include "mmd/landmarks.h"
#include "stats/moments.h"

#include <string.h>

enum { DEFAULT_STEPS = 300 };

// On a large table each digit costs passes, and the weights' own error is several times this.
static double default_tolerance(int64_t rows) {
    return rows <= MAX_SAMPLE_ROWS ? 1e-4 : 1e-3;
}

Status learned_plan(const KmmOptions *options, KmmPlan *plan) {
    plan->ridge = 0;
    plan->tolerance =
        isnan(options->tolerance) ? default_tolerance(plan->n_train) : options->tolerance;
    plan->max_steps = options->max_steps ? options->max_steps : DEFAULT_STEPS;
    plan->has_own_limits = options->max_steps || !isnan(options->tolerance);
    if (plan->bound < 1)
        return REFUSE("--bound %g is below 1, the mean weight, so no weights can meet it; raise it",
                      plan->bound);
    return STATUS_OK;
}

static int64_t vector_values(const LearnedKernel *kernel) {
    return (int64_t)VECTOR_COUNT * padded(kernel->width);
}

// One rank learns, so that all have the same kernel even if their CPUs differ.
static Status learn(const Task *task, const KernelSample *sample, LearnedSetup *setup) {
    const Comm comm = task->comm;
    LearnedKernel *kernel = &setup->kernel;
    SCOPED_ARENA(scratch);
    Landmarks landmarks;
    TRY(landmarks_choose(comm, task->train, task->test, &task->plan->bandwidths, LEARNED_LANDMARKS,
                         task->plan->seed, &scratch, &landmarks));
    kernel->spec->landmark_count = landmarks.count;
    memcpy(kernel->landmarks, landmarks.points, sizeof(float) * landmarks.count * kernel->width);
    TRY(comm_agree(comm, comm.rank == 0 ? learn_kernel(task->job, sample, kernel, setup->fit)
                                        : STATUS_OK));
    comm_broadcast(comm, kernel->spec, sizeof *kernel->spec, 0);
    comm_broadcast(comm, kernel->vectors, vector_values(kernel) * (int64_t)sizeof(float), 0);
    comm_broadcast(comm, setup->fit, sizeof *setup->fit, 0);
    return STATUS_OK;
}

static Status keep_kernel(Job *job, LearnedSetup *setup) {
    LearnedKernel *kernel = &setup->kernel;
    TRY(job_keep(job, "learned/outline", VALUE_INT32, sizeof *kernel->spec / 4, kernel->spec));
    TRY(job_keep(job, "learned/vectors", VALUE_FLOAT, vector_values(kernel), kernel->vectors));
    TRY(job_keep(job, "learned/landmarks", VALUE_FLOAT, (int64_t)LEARNED_LANDMARKS * kernel->width,
                 kernel->landmarks));
    return JOB_KEEP_STRUCT(job, "learned/fit", VALUE_DOUBLE, setup->fit);
}

Status learned_setup(const Task *task, Arena *arena, LearnedSetup *setup) {
    const KmmPlan *plan = task->plan;
    const Comm comm = task->comm;
    KmmOutcome *outcome = task->outcome;
    Job *job = task->job;
    job_phase(job, "learn kernel");
    *setup =
        (LearnedSetup){.kernel = learned_kernel_alloc(&outcome->arena, plan->width,
                                                      task->train->code_width, &plan->bandwidths),
                       .fit = ARENA_ARRAY(arena, LogisticFit, 1)};
    TRY(comm_agree(comm, arenas_status(arena, &outcome->arena)));
    TRY(comm_agree(comm, memory_reserve_blas()));
    KernelSample sample;
    TRY(gather_sample(task, arena, &sample));
    job_begin_state(job, 1);
    TRY(keep_kernel(job, setup));
    if (setup->fit->effective_share == 0) {
        TRY(learn(task, &sample, setup));
        TRY(job_step(job, 1));
    }
    TRY(comm_agree(comm, lay_out_kernel(task, arena, setup)));
    setup->hessian_rows = sample.rows;
    setup->hessian_rows.count = min_i64(sample.train_count, MAX_HESSIAN_ROWS);
    setup->effective_share = setup->fit->effective_share;
    TRY(refine_kernel(task, arena, setup));
    const double effective = setup->effective_share * effective_rows(comm, task->train);
    setup->has_counts = task->train->counted_rows > 0;
    setup->effective_rows =
        setup->has_counts ? setup->effective_share * (double)plan->n_train : effective;
    setup->n_eff = 1 / (design_effect_of(task->train) / effective +
                        design_effect_of(task->test) / effective_rows(comm, task->test));
    TRY(describe_terms(task, setup, sample.rows));

    outcome->n_eff = setup->n_eff;

    job_phase(job, "kernel means");
    job_begin_state(job, setup->refinement ? 2 : 1);
    TRY(job_keep(job, "learned/targets", VALUE_DOUBLE, plan->shards * setup->design.size,
                 setup->targets));
    TRY(job_keep(job, "learned/left_out", VALUE_DOUBLE, 1, &outcome->share_left_out));
    if (setup->targets[0] != 0)
        return STATUS_OK;
    TRY(find_targets(task, setup, &outcome->share_left_out));
    return job_step(job, 1);
}

// As choose_dense_size will find it. A term with a feature for each column fits whole or not at
// all.
static double likely_dense_size(const KmmPlan *plan, double rows) {
    const double others = fmin(LEARNED_LANDMARKS, rows) + fmin(100, rows / 10);
    const double size =
        others + plan->width * fmin(2, floor((MAX_DENSE_SIZE - others) / plan->width));
    return plan->bandwidths.coded_count > 0 ? fmax(size, room_for_levels(plan)) : size;
}

double learned_setup_bytes(const KmmPlan *plan, Comm comm, double solving) {
    const double rows = all_sampled_rows(plan), features = 2.0 * plan->width + 300;
    const double sample = learned_sample_bytes(plan),
                 all_rows = (double)(plan->n_train + plan->n_test);
    const double starting = fmax(gather_bytes(comm, sample / 2),
                                 landmarks_bytes(LEARNED_LANDMARKS, all_rows, plan->width));
    const double learning = comm.rank == 0 ? learning_bytes(rows, plan->width) : 0;
    solving += tile_bytes(plan->width) + dual_bytes(features, likely_dense_size(plan, rows));
    const double drawn =
        fmin(kernel_sample_rows(plan, plan->n_train, plan->n_test), MAX_HESSIAN_ROWS) *
        (4.0 * plan->width + 48);
    solving += drawn + gather_bytes(comm, drawn);
    return sample + 4.0 * LEARNED_LANDMARKS * plan->width + fmax(starting, fmax(learning, solving));
}

// A row costs about as much as this many float64 BLAS operations, for each feature and besides.
double learned_pass_seconds(CostTerms s, double rows) {
    return rows * (40.0 * s.plan->width + 1400) * s.rates->dense_flop;
}

// The rounds cost about as much as one on the whole sample, with a Hessian of some 250 features and
// 25 passes' worth of search.
PhaseCost learned_setup_work(CostTerms s) {
    const double rows = all_sampled_rows(s.plan), raw_features = 2.0 * s.plan->width + 500;
    const double learning =
        rows * square(250) * s.rates->dense_flop + 25 * learned_pass_seconds(s, rows);
    return (PhaseCost){
        .bytes = rows * s.b + 16 * s.k * raw_features + sizeof(KernelSpec) + sizeof(LogisticFit),
        .messages = 40,
        .exchanges = 4,
        .other_seconds = learning + refine_seconds(s.plan, (int)s.P, s.rates, false) +
                         learned_pass_seconds(s, (s.t + s.n / 4) / s.P)};
}
