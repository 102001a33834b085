#include "kmm/exact/blocks.h"

#include "comm/select.h"

// Kβ is a running sum of float32 kernel values. Its error is about this times the root of the
// summed squares of all changes to β since it was last computed afresh.
static const double ROUNDING_PER_CHANGE = 1e-7;
enum { MAX_RECOMPUTATIONS = 3, WORST_ROWS = 96 };

// A block is solved to this share of the whole residual: the other rows soon undo anything finer.
static const double BLOCK_ACCURACY = 0.1;

typedef struct {
    int64_t rows_in_product; // below n_train while Kβ is being computed afresh
    int64_t iteration, best_iteration, recomputations, steps;
} Counters;

static bool are_sound(Counters c, int64_t n_train) {
    return cursor_is_sound(c.rows_in_product, n_train) &&
           cursor_is_sound(c.iteration, JOB_MAX_COUNT) &&
           cursor_is_sound(c.best_iteration, c.iteration) &&
           cursor_is_sound(c.recomputations, JOB_MAX_COUNT) &&
           cursor_is_sound(c.steps, JOB_MAX_COUNT);
}

typedef struct {
    double squared_changes, first_residual, best_residual;
} Measures;

typedef struct {
    double beta, gradient;
} Variable;

struct BlockSolver {
    const Task *task;
    RowRange own;
    KmmLimits limits;
    Counters counters;
    Measures measures;
    // For this rank's rows.
    double *beta, *product;
    Variable *variables;
    uint32_t *keys;
    bool *chosen;
    // For the block, the same on all ranks.
    Kernel *kernel;
    QpSolver *qp;
    int size;
    int64_t *rows;
    Variable *block;
    float *values, *changes;
    double *block_beta, *block_kappa;
    double *block_base; // the rows' own weights, or NULL
};

Status block_solver_create(const Task *task, Arena *arena, double *beta, BlockSolver **solver) {
    const KmmPlan *plan = task->plan;
    const RowRange own = task->train->rows;
    const int max = (int)max_i64(BLOCK_ROWS, panel_rows(plan->width));
    const BlockSolver made = {
        .task = task,
        .own = own,
        .limits = kmm_limits(plan, own.total),
        .beta = beta,
        .product = ARENA_ARRAY(arena, double, own.count),
        .variables = ARENA_ARRAY(arena, Variable, own.count),
        .keys = ARENA_ARRAY(arena, uint32_t, own.count),
        .chosen = ARENA_ARRAY(arena, bool, own.count),
        .kernel = kernel_create(arena, &plan->bandwidths, plan->width),
        .qp = qp_create(arena, BLOCK_ROWS),
        .rows = ARENA_ARRAY(arena, int64_t, BLOCK_ROWS),
        .block = ARENA_ARRAY(arena, Variable, BLOCK_ROWS),
        .values = ARENA_ARRAY(arena, float, (int64_t)max * plan->width),
        .changes = ARENA_ARRAY(arena, float, max),
        .block_beta = ARENA_ARRAY(arena, double, max),
        .block_kappa = ARENA_ARRAY(arena, double, BLOCK_ROWS),
        .block_base = task->train->weights ? ARENA_ARRAY(arena, double, BLOCK_ROWS) : NULL,
    };
    BlockSolver *s = *solver = ARENA_ARRAY(arena, BlockSolver, 1);
    TRY(comm_agree(task->comm, arena_status(arena)));
    *s = made;
    TRY(JOB_KEEP_STRUCT(task->job, "blocks/counters", VALUE_INT64, &s->counters));
    TRY(job_check_state(task->job, "blocks/counters", are_sound(s->counters, own.total)));
    TRY(JOB_KEEP_STRUCT(task->job, "blocks/measures", VALUE_DOUBLE, &s->measures));
    TRY(job_keep_rows(task->job, "blocks/beta", VALUE_DOUBLE, own.total, 1, beta));
    return job_keep_rows(task->job, "blocks/product", VALUE_DOUBLE, own.total, 1, s->product);
}

// Kβ += K[·, the first `count` rows of `values`] (block_beta − before), skipping zeros.
static void add_to_product(BlockSolver *s, int count, const Variable *before) {
    const int64_t width = s->task->plan->width;
    int moved = 0;
    for (int j = 0; j < count; j++) {
        const double change = s->block_beta[j] - (before ? before[j].beta : 0);
        if (change == 0)
            continue;
        memmove(s->values + moved * width, s->values + j * width, width * sizeof(float));
        s->changes[moved++] = (float)change;
        s->measures.squared_changes += before ? square(change) : 0;
    }
    own_kernel_sums(s->kernel, s->task->train, 0, s->own.count, (Points){s->values, moved},
                    s->changes, s->product);
}

static Status add_next_panel(BlockSolver *s) {
    const Task *task = s->task;
    const int64_t first = s->counters.rows_in_product;
    const int count = (int)min_i64(panel_rows(task->plan->width), s->own.total - first);
    const RowSource beta = {.rows = s->own, .row_bytes = sizeof(double), .data = s->beta};
    TRY(rows_gather_range(task->comm, row_source_of(task->train), first, count, s->values));
    TRY(rows_gather_range(task->comm, beta, first, count, s->block_beta));
    add_to_product(s, count, NULL);
    s->counters.rows_in_product += count;
    return STATUS_OK;
}

static void start_recomputation(BlockSolver *s) {
    memset(s->product, 0, s->own.count * sizeof(double));
    s->counters.rows_in_product = 0;
    s->counters.recomputations++;
    s->measures.squared_changes = 0;
}

// The extreme gradients that make the KKT residual, and how far Σβ is below the band's top.
typedef struct {
    double lowest, highest, slack;
} Optimality;

static Optimality assess(BlockSolver *s, const double *kappa) {
    const KmmPlan *plan = s->task->plan;
    double extremes[2] = {-INFINITY, -INFINITY}; // −lowest, highest
    ExactSum sum = {0};
    for (int64_t i = 0; i < s->own.count; i++) {
        const double beta = s->beta[i], base = row_weight(s->task->train, i);
        const double gradient = s->product[i] + ridge_gradient(plan->ridge, beta, base) - kappa[i];
        s->variables[i] = (Variable){beta, gradient};
        if (beta < plan->bound * base && -gradient > extremes[0])
            extremes[0] = -gradient;
        if (beta > 0 && gradient > extremes[1])
            extremes[1] = gradient;
        exact_sum_add(&sum, beta);
    }
    comm_reduce_all(s->task->comm, extremes, 2, MPI_DOUBLE, MPI_MAX);
    comm_sum_exact(s->task->comm, &sum, 1);
    const double room = s->limits.max_sum - s->limits.min_sum;
    const double rounding = 1e-11 * s->limits.max_sum;
    double slack = s->limits.max_sum - exact_sum_value(&sum);
    slack = slack < rounding ? 0 : slack > room - rounding ? room : slack;
    return (Optimality){fmin(-extremes[0], slack < room ? 0 : INFINITY),
                        fmax(extremes[1], slack > 0 ? 0 : -INFINITY), slack};
}

typedef enum { BEST_RISERS, BEST_FALLERS, ANY_THAT_MAY_MOVE } Pick;

static void pick_rows(BlockSolver *s, Pick pick, Optimality now, int wanted) {
    const double bound = s->task->plan->bound, middle = (now.lowest + now.highest) / 2;
    const uint64_t salt = mix_bits(s->counters.iteration + 1);
    for (int64_t i = 0; i < s->own.count; i++) {
        const Variable v = s->variables[i];
        const bool may_rise =
            v.beta < bound * row_weight(s->task->train, i) && v.gradient < now.highest;
        const bool may_fall = v.beta > 0 && v.gradient > now.lowest;
        uint32_t key = 0;
        if (pick == BEST_RISERS && may_rise)
            key = key_in_order_of((float)(middle - v.gradient));
        else if (pick == BEST_FALLERS && may_fall)
            key = key_in_order_of((float)(v.gradient - middle));
        else if (pick == ANY_THAT_MAY_MOVE && (may_rise || may_fall))
            key = (uint32_t)mix_bits(salt + s->own.first + i) | 1;
        s->keys[i] = s->chosen[i] ? 0 : key;
    }
    select_largest(s->task->comm, s->keys, s->own.count, wanted, s->chosen);
}

// The worst violators crowd together in feature space. Random rows let the block also correct
// what they do to the rest of it.
static Status choose_block(BlockSolver *s, Optimality now) {
    const Comm comm = s->task->comm;
    memset(s->chosen, 0, s->own.count * sizeof(bool));
    pick_rows(s, BEST_RISERS, now, WORST_ROWS);
    pick_rows(s, BEST_FALLERS, now, WORST_ROWS);
    pick_rows(s, ANY_THAT_MAY_MOVE, now, BLOCK_ROWS - 2 * WORST_ROWS);

    s->size = list_chosen(comm, s->own, s->chosen, s->rows);
    const RowSource variables = {
        .rows = s->own, .row_bytes = sizeof(Variable), .data = s->variables};
    TRY(rows_gather(comm, variables, s->rows, s->size, s->block));
    if (s->block_base)
        TRY(rows_gather(comm, row_weights_of(s->task->train), s->rows, s->size, s->block_base));
    return rows_gather(comm, row_source_of(s->task->train), s->rows, s->size, s->values);
}

// The linear term is whatever gives the block's problem the gradient that the whole one has.
static int64_t solve_block(BlockSolver *s, Optimality now) {
    const KmmPlan *plan = s->task->plan;
    const Points points = {s->values, s->size};
    int64_t stride = 0;
    float *gram = qp_gram(s->qp, s->size, &stride);
    kernel_gram(s->kernel, points, gram, stride);
    double sum = 0;
    for (int j = 0; j < s->size; j++)
        sum += s->block_beta[j] = s->block[j].beta;
    qp_multiply(s->qp, s->size, s->block_beta, s->block_kappa);
    for (int j = 0; j < s->size; j++)
        s->block_kappa[j] +=
            ridge_gradient(plan->ridge, s->block[j].beta, s->block_base ? s->block_base[j] : 1) -
            s->block[j].gradient;
    const QpProblem problem = {
        .size = s->size,
        .kappa = s->block_kappa,
        .base = s->block_base,
        .ridge = plan->ridge,
        .bound = plan->bound,
        .min_sum = sum + now.slack - (s->limits.max_sum - s->limits.min_sum),
        .max_sum = sum + now.slack,
        .tolerance = fmax(s->limits.tolerance / 4, BLOCK_ACCURACY * (now.highest - now.lowest)),
        .max_steps = min_i64(20 * (int64_t)BLOCK_ROWS, s->limits.max_steps - s->counters.steps),
    };
    return qp_solve(s->qp, &problem, s->block_beta).steps;
}

static Status iterate(BlockSolver *s, Optimality now) {
    const Comm comm = s->task->comm;
    TRY(choose_block(s, now));
    // One rank solves, so that ranks on different kinds of CPU cannot drift apart.
    s->counters.steps += comm_sum_i64(comm, comm.rank == 0 ? solve_block(s, now) : 0);
    comm_broadcast(comm, s->block_beta, s->size * (int64_t)sizeof(double), 0);
    for (int j = 0; j < s->size; j++)
        if (range_holds(s->own, s->rows[j]))
            s->beta[s->rows[j] - s->own.first] = s->block_beta[j];
    add_to_product(s, s->size, s->block);
    s->counters.iteration++;
    return STATUS_OK;
}

// The residual falls about geometrically; the first pass over the kernel is about a seventh.
static double share_done(const BlockSolver *s) {
    const Measures *m = &s->measures;
    if (m->first_residual <= s->limits.tolerance)
        return (double)s->counters.rows_in_product / (double)s->own.total / 7;
    const double fallen =
        log(m->first_residual / m->best_residual) / log(m->first_residual / s->limits.tolerance);
    return (1 + 6 * square(clip(fallen, 0, 1))) / 7;
}

static void record_residual(BlockSolver *s, double residual) {
    if (s->measures.first_residual == 0)
        s->measures.first_residual = s->measures.best_residual = residual;
    if (residual < 0.99 * s->measures.best_residual) {
        s->measures.best_residual = residual;
        s->counters.best_iteration = s->counters.iteration;
    }
}

static bool is_stuck(const BlockSolver *s) {
    const Counters *c = &s->counters;
    return c->steps >= s->limits.max_steps || c->recomputations > MAX_RECOMPUTATIONS ||
           c->iteration - c->best_iteration > 200 + 20 * s->own.total / BLOCK_ROWS;
}

Status block_solver_run(BlockSolver *s, const double *kappa, double from, double span,
                        QpOutcome *outcome) {
    for (;;) {
        if (s->counters.rows_in_product < s->own.total) {
            TRY(add_next_panel(s));
        } else {
            const Optimality now = assess(s, kappa);
            const double residual = fmax(0, now.highest - now.lowest);
            const double doubt = ROUNDING_PER_CHANGE * s->task->plan->bandwidths.count *
                                 sqrt(s->measures.squared_changes);
            record_residual(s, residual);
            *outcome =
                (QpOutcome){residual + doubt <= s->limits.tolerance, residual, s->counters.steps};
            if (outcome->converged || is_stuck(s))
                break;
            if (residual <= doubt)
                start_recomputation(s);
            else
                TRY(iterate(s, now));
        }
        TRY(job_step(s->task->job, from + span * share_done(s)));
    }
    s->counters = (Counters){.rows_in_product = s->own.total};
    s->measures = (Measures){.squared_changes = s->measures.squared_changes};
    return STATUS_OK;
}

PhaseCost block_solver_work(CostTerms s) {
    const double typical_passes = 6, q = BLOCK_ROWS,
                 iterations = s.k * (typical_passes - 1) * s.n / q;
    const double block_pairs = kernel_gram_pairs(q);
    return (PhaseCost){.pairs = (s.n + iterations * q) * s.n / s.P + iterations * block_pairs,
                       .bytes = s.n * (s.b + 8) + iterations * (q * (s.b + 32) + 12 * 2048),
                       .messages = 28 * iterations,
                       .exchanges = 2 * iterations,
                       .other_seconds = iterations * solve_seconds(s.rates, q) / 2};
}
