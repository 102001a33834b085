// A sample's problem under the Gaussian kernel, with its Gram matrix stored.
#include "kmm/sampled/rounds.h"
#include "kmm/sampled/sampled.h"

typedef struct {
    const KmmPlan *plan;
    Kernel *kernel;
    QpSolver *qp;
    double *kappa;
} StoredSolver;

// A shard's solve takes a third of the steps if it starts from the last shard's weights. That ties
// a sample to one rank, so it is only done where there are samples enough to keep ranks busy.
static bool chains_shards(const KmmPlan *plan) {
    enum { MANY_SAMPLES = 96, FEW_SHARDS = 4 };
    return plan->samples >= MANY_SAMPLES && plan->shards <= FEW_SHARDS;
}

// About 100 ms of solves, in whole samples where that fits, so that each Gram matrix is built once.
// Wide rows make fewer, so that a round's rows stay near 32 MB.
static int64_t units_per_rank(const KmmPlan *plan) {
    const double m = (double)plan->sample_size;
    const double fitting = floor(8e6 / (m * plan->width)) * (double)plan->shards;
    const int64_t units = (int64_t)clip(fmin(1.6e8 / (m * m), fitting), 1, 1024);
    return plan->shards <= 16 * units ? round_up(units, plan->shards) : 16 * units;
}

static Status solve_unit(void *context, const Unit *unit, double *beta, QpOutcome *outcome) {
    const StoredSolver *s = context;
    const int size = (int)unit->sample.rows.count;
    if (unit->is_new_sample) {
        int64_t stride = 0;
        float *gram = qp_gram(s->qp, size, &stride);
        kernel_gram_with_sums(s->kernel, (Points){unit->sample.values, unit->sample.rows.count},
                              gram, stride, unit->sample.weights ? NULL : qp_row_sums(s->qp, size));
    }
    const double *means = unit->extras;
    for (int i = 0; i < size; i++) {
        s->kappa[i] = size * means[i * s->plan->shards + unit->shard];
        if (unit->is_new_sample || !chains_shards(s->plan))
            beta[i] = fmin(1, s->plan->bound) * row_weight(&unit->sample, i);
    }
    QpProblem problem = kmm_problem(s->plan, size, s->kappa);
    problem.base = unit->sample.weights;
    *outcome = qp_solve(s->qp, &problem, beta);
    return STATUS_OK;
}

Status solve_samples(const Task *task, const double *means, double *weights) {
    const KmmPlan *plan = task->plan;
    SCOPED_ARENA(scratch);
    StoredSolver stored = {.plan = plan,
                           .kernel = kernel_create(&scratch, &plan->bandwidths, plan->width),
                           .qp = qp_create(&scratch, (int)plan->sample_size),
                           .kappa = ARENA_ARRAY(&scratch, double, plan->sample_size)};
    TRY(comm_agree(task->comm, arena_status(&scratch)));
    const UnitSolver solver = {.context = &stored,
                               .units_per_rank = units_per_rank(plan),
                               .keeps_samples_whole = chains_shards(plan),
                               .extras = {.rows = task->train->rows,
                                          .row_bytes = plan->shards * sizeof(double),
                                          .data = means},
                               .solve = solve_unit};
    return solve_in_rounds(task, &solver, weights);
}

PhaseCost samples_work(CostTerms s) {
    const double m = (double)s.plan->sample_size, drawn = (double)s.plan->samples;
    const bool bootstraps = draws_with_replacement(s.plan);
    const double samples = drawn + (bootstraps ? ceil(s.n * exp(-drawn * m / s.n) / m) : 0);
    const bool chains = chains_shards(s.plan);
    const double units = chains ? ceil(samples / s.P) * s.k : ceil(samples * s.k / s.P);
    const double own_samples = ceil(units / s.k), rows = own_samples * m;
    const double rounds = ceil(units / (double)units_per_rank(s.plan));
    const double solves = chains ? own_samples + 0.4 * (units - own_samples) : units;
    return (PhaseCost){.pairs = own_samples * kernel_gram_pairs(m),
                       .bytes = rows * (s.b + 8 * s.k + (bootstraps ? 40 : 24)),
                       .messages = 11 * rounds + (bootstraps ? 20 : 5),
                       .exchanges = 4 * rounds + (bootstraps ? 6 : 0),
                       .other_seconds =
                           solves * solve_seconds(s.rates, m) + 3 * rows * SECONDS_PER_FETCH};
}

double samples_bytes(const KmmPlan *plan, Comm comm) {
    return qp_bytes((double)plan->sample_size) +
           rounds_bytes(plan, comm, units_per_rank(plan), 8 * (double)plan->shards);
}
