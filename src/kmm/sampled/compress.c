// Kernel means in linear time. Each shard's mean embedding is projected onto r of its own rows:
//
//     mean_j k(x, y_j) ≈ Σ_l α_l k(x, z_l),  (K_zz + δI) α = mean_j k(z, y_j) + δ/r
//
// Shards have different landmarks, so their errors average out. The small δ pulls α towards equal
// weights, which keeps it from growing until float32 sums cancel.
#include "kmm/sampled/sampled.h"

#include "comm/memory.h"
#include "stats/fixed_sum.h"
#include "stats/sample.h"

#include <lapacke.h>

#include <string.h>

// Probes are training rows whose exact means are found on the way, to measure the error.
enum { MAX_PROBES = 256, PANEL_ROWS = 4096, PANELS_PER_ROUND = 16 };
static const double SHRINKAGE = 1e-4, SUM_SCALE = 0x1p24;

// All that a checkpoint holds, apart from the means themselves.
typedef struct {
    int64_t shard, next_row, next_landmark;
} Cursor;

typedef struct {
    double squared_sum, worst;
} Errors;

typedef struct {
    const Task *task;
    int landmarks, probes;
    Kernel *kernel;
    Cursor *cursor;
    Errors *errors;
    int64_t *totals;       // [landmarks + probes] kernel sums over the shard so far, in fixed point
    int64_t *round_totals; // the same for one round
    float *points;         // landmarks, then probes
    float *alpha;
    TestPanel panel;
    double *sums;
} Compression;

static Status prepare(const Task *task, Arena *kept, Arena *scratch, Compression *c) {
    TRY(comm_agree(task->comm, memory_reserve_blas()));
    const KmmPlan *plan = task->plan;
    const int landmarks = (int)plan->landmarks, probes = (int)min_i64(MAX_PROBES, plan->n_train);
    const int64_t points = landmarks + probes, width = plan->width;
    *c = (Compression){
        .task = task,
        .landmarks = landmarks,
        .probes = probes,
        .kernel = kernel_create(scratch, &plan->bandwidths, plan->width),
        .cursor = ARENA_ARRAY(kept, Cursor, 1),
        .errors = ARENA_ARRAY(kept, Errors, 1),
        .totals = ARENA_ARRAY(kept, int64_t, points),
        .round_totals = ARENA_ARRAY(scratch, int64_t, points),
        .points = ARENA_ARRAY(scratch, float, (points * width)),
        .alpha = ARENA_ARRAY(scratch, float, landmarks),
        .panel = test_panel_alloc(scratch, task,
                                  (int)max_i64(min_i64(PANEL_ROWS, plan->n_test), landmarks)),
        .sums = ARENA_ARRAY(scratch, double, max_i64(points, task->train->rows.count)),
    };
    TRY(comm_agree(task->comm, arenas_status(kept, scratch)));
    TRY(JOB_KEEP_STRUCT(task->job, "compress/cursor", VALUE_INT64, c->cursor));
    TRY(job_check_state(
        task->job, "compress/cursor",
        cursor_is_sound(c->cursor->shard, plan->shards) &&
            cursor_is_sound(c->cursor->next_row, shard_at(plan, c->cursor->shard).count) &&
            cursor_is_sound(c->cursor->next_landmark, landmarks)));
    TRY(JOB_KEEP_STRUCT(task->job, "compress/errors", VALUE_DOUBLE, c->errors));
    TRY(job_keep(task->job, "compress/totals", VALUE_INT64, points, c->totals));
    return uniform_sample(task->comm, row_source_of(task->train), random_key(plan->seed, "probes"),
                          probes, c->points + landmarks * width);
}

static Status step(const Compression *c, RowRange shard) {
    const KmmPlan *plan = c->task->plan;
    const double all_train = (double)plan->n_train;
    const double done =
        (double)c->cursor->next_row + all_train * (double)c->cursor->next_landmark / c->landmarks;
    const double of_shard = done / ((double)shard.count + all_train);
    return job_step(c->task->job, ((double)c->cursor->shard + of_shard) / (double)plan->shards);
}

// Panels have fixed edges and are added in fixed point, so it does not matter which rank takes one.
static Status add_round_of_panels(const Compression *c, RowRange shard) {
    const Comm comm = c->task->comm;
    const Points points = {c->points, c->landmarks + c->probes};
    memset(c->round_totals, 0, points.count * sizeof(int64_t));
    for (int i = 0; i < PANELS_PER_ROUND && c->cursor->next_row < shard.count; i++) {
        const int64_t first = c->cursor->next_row + (int64_t)comm.rank * PANEL_ROWS;
        const int count = (int)max_i64(0, min_i64(PANEL_ROWS, shard.count - first));
        TRY(test_panel_fetch(c->task, shard.first + first, count, &c->panel));
        memset(c->sums, 0, points.count * sizeof(double));
        kernel_sums(c->kernel, points, (Points){c->panel.values, count}, c->panel.weights, c->sums);
        for (int64_t l = 0; l < points.count; l++)
            c->round_totals[l] += fixed_steps(c->sums[l], SUM_SCALE);
        c->cursor->next_row =
            min_i64(shard.count, c->cursor->next_row + (int64_t)comm.size * PANEL_ROWS);
    }
    comm_reduce_all(comm, c->round_totals, points.count, MPI_INT64_T, MPI_SUM);
    for (int64_t l = 0; l < points.count; l++)
        c->totals[l] += c->round_totals[l];
    return STATUS_OK;
}

static double exact_mean(const Compression *c, int point) {
    return (double)c->totals[point] / SUM_SCALE / shard_weight(c->task, c->cursor->shard);
}

// On one rank, as a distributed factorisation would round differently on each number of ranks.
static Status project(const Compression *c) {
    const int64_t r = c->landmarks;
    SCOPED_ARENA(scratch);
    float *gram = ARENA_ARRAY(&scratch, float, (r * r));
    double *matrix = ARENA_ARRAY(&scratch, double, (r * r)), *alpha = c->sums;
    TRY(arena_status(&scratch));
    const Points landmarks = {c->points, r};
    kernel_gram(c->kernel, landmarks, gram, r);
    // Repeated rows repeat their rounding errors, which can outweigh the first δ.
    for (int attempt = 0; attempt < 5; attempt++) {
        const double delta = SHRINKAGE * c->task->plan->bandwidths.count * pow(10, attempt);
        for (int64_t i = 0; i < r * r; i++)
            matrix[i] = gram[i];
        for (int l = 0; l < r; l++) {
            matrix[l * r + l] += delta;
            alpha[l] = exact_mean(c, l) + delta / (double)r;
        }
        if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', (int)r, 1, matrix, (int)r, alpha, (int)r) !=
            0)
            continue;
        for (int l = 0; l < r; l++)
            c->alpha[l] = (float)alpha[l];
        return STATUS_OK;
    }
    return FAIL("the landmarks' Gram matrix cannot be factored; use --compress off");
}

// Relative to the probes' typical mean: an error matters by its size, not by the row that it hits.
static void measure_error(const Compression *c) {
    const Points probes = {c->points + (int64_t)c->landmarks * c->task->plan->width, c->probes};
    memset(c->sums, 0, c->probes * sizeof(double));
    kernel_sums(c->kernel, probes, (Points){c->points, c->landmarks}, c->alpha, c->sums);
    double typical = 1 / SUM_SCALE;
    for (int i = 0; i < c->probes; i++)
        typical += exact_mean(c, c->landmarks + i) / c->probes;
    for (int i = 0; i < c->probes; i++) {
        const double error = fabs(c->sums[i] - exact_mean(c, c->landmarks + i)) / typical;
        c->errors->squared_sum += square(error);
        c->errors->worst = fmax(c->errors->worst, error);
    }
}

static void add_landmarks_to_means(const Compression *c, double *means) {
    enum { LANDMARKS_PER_STEP = 1024 };
    const KmmPlan *plan = c->task->plan;
    const RowRange own = c->task->train->rows;
    const int64_t first = c->cursor->next_landmark;
    const Points some = {c->points + first * plan->width,
                         min_i64(LANDMARKS_PER_STEP, c->landmarks - first)};
    memset(c->sums, 0, own.count * sizeof(double));
    own_kernel_sums(c->kernel, c->task->train, 0, own.count, some, c->alpha + first, c->sums);
    for (int64_t i = 0; i < own.count; i++)
        means[i * plan->shards + c->cursor->shard] += c->sums[i];
    c->cursor->next_landmark += some.count;
}

static Status compress_shard(const Compression *c, double *means) {
    const Comm comm = c->task->comm;
    const RowRange shard = shard_at(c->task->plan, c->cursor->shard);
    const Permutation order = shard_order(c->task->plan);
    permutation_list(&order, shard.first, c->landmarks, c->panel.rows);
    TRY(rows_gather(comm, row_source_of(c->task->test), c->panel.rows, c->landmarks, c->points));
    while (c->cursor->next_row < shard.count) {
        TRY(add_round_of_panels(c, shard));
        TRY(step(c, shard));
    }
    TRY(comm_agree(comm, comm.rank == 0 ? project(c) : STATUS_OK));
    comm_broadcast(comm, c->alpha, c->landmarks * (int64_t)sizeof(float), 0);
    while (c->cursor->next_landmark < c->landmarks) {
        add_landmarks_to_means(c, means);
        TRY(step(c, shard));
    }
    measure_error(c);
    memset(c->totals, 0, (c->landmarks + c->probes) * sizeof(int64_t));
    *c->cursor = (Cursor){.shard = c->cursor->shard + 1};
    return STATUS_OK;
}

Status compressed_shard_means(const Task *task, Arena *arena, double *means) {
    SCOPED_ARENA(scratch);
    Compression c;
    TRY(prepare(task, arena, &scratch, &c));
    while (c.cursor->shard < task->plan->shards) {
        if (shard_weight(task, c.cursor->shard) > 0)
            TRY(compress_shard(&c, means));
        else
            c.cursor->shard++;
    }
    const double probed = (double)c.probes * (double)task->plan->shards;
    task->outcome->compression_rms_error = sqrt(c.errors->squared_sum / probed);
    task->outcome->compression_worst_error = c.errors->worst;
    return STATUS_OK;
}

PhaseCost compressed_means_work(CostTerms s) {
    const double r = (double)s.plan->landmarks, points = r + MAX_PROBES;
    const double fetches = s.k * ceil(s.t / s.k / (PANEL_ROWS * s.P));
    const double rounds = s.k * ceil(fetches / s.k / PANELS_PER_ROUND);
    return (PhaseCost){.pairs = (points * s.t + s.k * r * s.n) / s.P + s.k * r * points,
                       .bytes = s.t / s.P * (s.b + 8) + s.k * r * (s.b + 4) + rounds * 8 * points,
                       .messages = 5 * fetches + 2 * rounds + 6 * s.k,
                       .exchanges = 3 * fetches + s.k + 1,
                       .other_seconds = s.k * pow(r, 3) / 3 * s.rates->dense_flop +
                                        s.t / s.P * SECONDS_PER_FETCH};
}

double compressed_means_bytes(const KmmPlan *plan, Comm comm) {
    const double r = (double)plan->landmarks, row = 4.0 * plan->width;
    const double panel = row * fmin(PANEL_ROWS, (double)shard_at(plan, 0).count);
    const double projection = comm.rank == 0 ? 12 * r * r : 0;
    return row * (r + fmin(MAX_PROBES, (double)plan->n_train)) + panel +
           fmax(fetch_bytes(comm, panel), projection);
}
