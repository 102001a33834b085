#include "kmm/learned/setup.h"

#include "comm/memory.h"
#include "kmm/learned/refine/refine.h"
#include "mmd/landmarks.h"
#include "stats/moments.h"
#include "stats/sample.h"

#include <string.h>

enum {
    MIN_SAMPLE_ROWS = 1024,
    MAX_SAMPLE_VALUES = 1 << 23,
    SMALL_PART = 3,
    MAX_HESSIAN_ROWS = 16384,
    MAX_DENSE_SIZE = 1600,
    DEFAULT_STEPS = 300,
};

// On a large table each digit costs passes, and the weights' own error is several times this.
static double default_tolerance(int64_t rows) {
    return rows <= MAX_SAMPLE_ROWS ? 1e-4 : 1e-3;
}

// A table adds little once it has three times the rows of the other.
static int sample_rows(const KmmPlan *plan, int64_t own, int64_t other) {
    const double fitting =
        clip(MAX_SAMPLE_VALUES / (double)plan->width, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS);
    return (int)min_i64(own, (int64_t)fmin(fitting, fmax(3 * (double)other, MAX_HESSIAN_ROWS)));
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

typedef struct {
    float *features, *codes;
    double *weights;
} SampleArrays;

static Status gather_table(Comm comm, const RowMatrix *table, RandomKey key, int64_t at, int count,
                           SampleArrays out) {
    TRY(uniform_sample(comm, row_source_of(table), key, count, out.features + at * table->width));
    if (table->code_width > 0)
        TRY(uniform_sample(comm, row_codes_of(table), key, count,
                           out.codes + at * table->code_width));
    for (int i = 0; i < count; i++)
        out.weights[at + i] = 1;
    return comm_any(comm, table->weights)
               ? uniform_sample(comm, row_weights_of(table), key, count, out.weights + at)
               : STATUS_OK;
}

static RandomKey sample_key(const KmmPlan *plan) {
    return random_key(plan->seed, "learned kernel");
}

static Status gather_sample(const Task *task, Arena *arena, KernelSample *sample) {
    const KmmPlan *plan = task->plan;
    const int from_train = sample_rows(plan, plan->n_train, plan->n_test);
    const int from_test = sample_rows(plan, plan->n_test, plan->n_train),
              count = from_train + from_test;
    const SampleArrays arrays = {arena_alloc(arena, count, plan->width * sizeof(float)),
                                 arena_alloc(arena, count, task->train->code_width * sizeof(float)),
                                 ARENA_ARRAY(arena, double, count)};
    TRY(comm_agree(task->comm, arena_status(arena)));
    *sample = (KernelSample){.rows = {.count = count,
                                      .features = arrays.features,
                                      .codes = arrays.codes,
                                      .weights = arrays.weights},
                             .train_count = from_train,
                             .design_effects = {sample_design_effect(task->train, from_train),
                                                sample_design_effect(task->test, from_test)},
                             .has_all_training_rows = from_train == plan->n_train,
                             .is_small_part = plan->n_train >= SMALL_PART * (int64_t)from_train &&
                                              plan->n_test >= SMALL_PART * (int64_t)from_test,
                             .encoder = plan->encoder};
    const RandomKey key = sample_key(plan);
    TRY(gather_table(task->comm, task->train, key, 0, from_train, arrays));
    return gather_table(task->comm, task->test, random_subkey(key, 1), from_train, from_test,
                        arrays);
}

Status sample_as_hessian_rows(const Task *task, const RowMatrix *matrix, Arena *arena,
                              RowMatrix *sample) {
    const KmmPlan *plan = task->plan;
    const int count = sample_rows(plan, plan->n_train, plan->n_test);
    *sample = (RowMatrix){.rows = {count, 0, count},
                          .width = matrix->width,
                          .values = arena_alloc(arena, count, matrix->width * sizeof(float))};
    TRY(comm_agree(task->comm, arena_status(arena)));
    return uniform_sample(task->comm, row_source_of(matrix), sample_key(plan), count,
                          sample->values);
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

int selected_features(const LearnedSetup *setup) {
    const int count = (int)setup->fit->term_count;
    return count < setup->design.term_count ? setup->design.layouts[count].first
                                            : setup->design.size;
}

// Levels join the dense part while its factor costs no more than a few passes over a solve's rows.
static double room_for_levels(const KmmPlan *plan) {
    return fmin(50 * cbrt((double)plan->sample_size), MAX_DENSE_SIZE);
}

// Whole terms, among them all those whose features are mixed by a root. The levels of the large
// categories come last. Their diagonal serves, but slowly if other columns go with them.
static int choose_dense_size(const KmmPlan *plan, const LearnedSetup *setup) {
    const int64_t limit = max_i64(selected_features(setup) + LEARNED_LANDMARKS, MAX_DENSE_SIZE);
    const Design *design = &setup->design;
    int size = 1;
    for (int g = 0; g < design->term_count && size + design->layouts[g].size <= limit; g++) {
        if (g >= setup->fit->term_count && design->terms[g].kind == TERM_PRODUCT &&
            size + design->layouts[g].size > room_for_levels(plan))
            break;
        size += design->layouts[g].size;
    }
    return size;
}

static Status lay_out(const Task *task, Arena *arena, LearnedSetup *setup) {
    const KernelSpec *spec = setup->kernel.spec;
    const LogisticFit *fit = setup->fit;
    if (!learned_kernel_is_valid(&setup->kernel) ||
        !(fit->term_count >= 0 && fit->term_count <= spec->term_count && fit->effective_share > 0))
        return task->job->checkpoint.path
                   ? REFUSE("%s is damaged: its kernel is out of range", task->job->checkpoint.path)
                   : FAIL("learning the kernel broke down; try --kernel gaussian");
    Tile *tile = tile_create(arena, &setup->kernel);
    TRY(design_create(arena, &setup->kernel, tile, spec->terms, spec->term_count, &setup->design));
    setup->dense_size = choose_dense_size(task->plan, setup);
    setup->start = ARENA_ARRAY(arena, double, setup->design.size);
    setup->targets = arena_alloc(arena, task->plan->shards, setup->design.size * sizeof(double));
    TRY(arena_status(arena));
    memcpy(setup->start, fit->theta,
           min_i64(selected_features(setup), MAX_SELECTED_FEATURES) * sizeof(double));
    return STATUS_OK;
}

Status keep_only_closing_terms(const Task *task, Arena *arena, LearnedSetup *setup) {
    // Copies, since a checkpoint keeps the kernel as it was learned.
    const KernelSpec *whole = setup->kernel.spec;
    KernelSpec *spec = ARENA_ARRAY(&task->outcome->arena, KernelSpec, 1);
    LogisticFit *fit = ARENA_ARRAY(arena, LogisticFit, 1);
    TRY(comm_agree(task->comm, arenas_status(arena, &task->outcome->arena)));
    *spec = *whole;
    spec->term_count = 0;
    for (int of_levels = 0; of_levels < 2; of_levels++) {
        for (const Term *term = whole->terms; term < whole->terms + whole->term_count; term++) {
            if (of_levels ? !term_is_levels(term) : term->kind == TERM_PRODUCT)
                continue;
            spec->terms[spec->term_count] = *term;
            spec->terms[spec->term_count++].evidence = 0;
        }
    }
    fit->effective_share = setup->fit->effective_share;
    setup->kernel.spec = spec;
    setup->fit = fit;
    return comm_agree(task->comm, lay_out(task, arena, setup));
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
    TRY(comm_agree(comm, lay_out(task, arena, setup)));
    setup->hessian_rows = sample.rows;
    setup->hessian_rows.count = min_i64(sample.train_count, MAX_HESSIAN_ROWS);
    setup->effective_share = setup->fit->effective_share;
    TRY(refine_kernel(task, arena, setup));
    setup->effective_rows = setup->effective_share * effective_rows(comm, task->train);
    setup->n_eff = 1 / (design_effect_of(task->train) / setup->effective_rows +
                        design_effect_of(task->test) / effective_rows(comm, task->test));
    TRY(describe_terms(task, setup, sample.rows));

    outcome->n_eff = setup->n_eff;
    outcome->has_rich_terms = setup->refinement != NULL;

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

static double sampled_rows(const KmmPlan *plan) {
    return sample_rows(plan, plan->n_train, plan->n_test) +
           sample_rows(plan, plan->n_test, plan->n_train);
}

// As choose_dense_size will find it. A term with a feature for each column fits whole or not at
// all.
static double likely_dense_size(const KmmPlan *plan, double rows) {
    const double others = fmin(LEARNED_LANDMARKS, rows) + fmin(100, rows / 10);
    const double size =
        others + plan->width * fmin(2, floor((MAX_DENSE_SIZE - others) / plan->width));
    return plan->bandwidths.coded_count > 0 ? fmax(size, room_for_levels(plan)) : size;
}

double learned_sample_bytes(const KmmPlan *plan) {
    return sampled_rows(plan) * (4.0 * plan->width + 16);
}

double learned_setup_bytes(const KmmPlan *plan, Comm comm, double solving) {
    const double rows = sampled_rows(plan), features = 2.0 * plan->width + 300;
    const double sample = learned_sample_bytes(plan),
                 all_rows = (double)(plan->n_train + plan->n_test);
    const double starting = fmax(gather_bytes(comm, sample / 2),
                                 landmarks_bytes(LEARNED_LANDMARKS, all_rows, plan->width));
    const double learning = comm.rank == 0 ? learning_bytes(rows, plan->width) : 0;
    solving += tile_bytes(plan->width) + dual_bytes(features, likely_dense_size(plan, rows));
    const double drawn = fmin(sample_rows(plan, plan->n_train, plan->n_test), MAX_HESSIAN_ROWS) *
                         (4.0 * plan->width + 48);
    solving += drawn + gather_bytes(comm, drawn);
    return sample + 4.0 * LEARNED_LANDMARKS * plan->width + fmax(starting, fmax(learning, solving));
}

// A row costs about as much as this many float64 BLAS operations, for each feature and besides.
double learned_pass_seconds(CostTerms s, double rows) {
    return rows * (40.0 * s.plan->width + 1400) * s.rates->dense_flop;
}

// Four rounds are usual, each with a Hessian of some 250 features and 25 passes' worth of
// search.
PhaseCost learned_setup_work(CostTerms s) {
    const double rows = sampled_rows(s.plan), raw_features = 2.0 * s.plan->width + 500;
    const double learning =
        4 * (rows * square(250) * s.rates->dense_flop + 25 * learned_pass_seconds(s, rows));
    return (PhaseCost){
        .bytes = rows * s.b + 16 * s.k * raw_features + sizeof(KernelSpec) + sizeof(LogisticFit),
        .messages = 40,
        .exchanges = 4,
        .other_seconds = learning + refine_seconds(s.plan, (int)s.P, s.rates, false) +
                         learned_pass_seconds(s, (s.t + s.n / 4) / s.P)};
}
