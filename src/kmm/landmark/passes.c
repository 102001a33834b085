#include "kmm/landmark/passes.h"

#include "mmd/sweep.h"

#include <cblas.h>

#include <string.h>

// Over a tile of rows: products[i] = a_i · direction, and then sum += Σ weights[i] a_i. With a
// direction, each weight is first multiplied by the row's clip(unclipped + product).
typedef struct {
    int64_t count;
    const double *direction, *unclipped;
    double *products, *sum;
} TileSums;

struct LandmarkPasses {
    const Task *task;
    int r, width;
    Kernel *kernel;
    PackedPoints packed;
    float *rows, *tile;
    double weights[LANDMARK_TILE_ROWS]; // of `rows`
    double *features;                   // [LANDMARK_TILE_ROWS][r + 1]
    void (*sum_tile)(const LandmarkPasses *passes, TileSums sums);
    double *partial; // laid out as RowSums.values
};

ISA_BODY void sum_tile(const LandmarkPasses *p, TileSums t) {
    const int r = p->r;
    for (int64_t i = 0; i < t.count; i++) {
        const float *row = p->tile + i * landmark_tile_stride(r);
        double factor = p->weights[i], product = 0;
        if (t.direction) {
#pragma omp simd reduction(+ : product) simdlen(32)
            for (int l = 0; l < r; l++)
                product += row[l] * t.direction[l];
            t.products[i] = product + t.direction[r];
            factor *= clip(t.unclipped[i] + t.products[i], 0, p->task->plan->bound);
        }
        if (factor == 0)
            continue;
#pragma omp simd
        for (int l = 0; l < r; l++)
            t.sum[l] += factor * row[l];
        t.sum[r] += factor;
    }
}

ISA_VARIANTS(sum_tile, (const LandmarkPasses *p, TileSums t), (p, t))

Status landmark_passes_create(const Task *task, const Landmarks *landmarks, Arena *arena,
                              LandmarkPasses **passes) {
    const int64_t r = landmarks->count;
    LandmarkPasses made = {
        .task = task,
        .r = landmarks->count,
        .width = landmarks->width,
        .sum_tile = ISA_VARIANT(isa_chosen(), sum_tile),
        .kernel = kernel_create(arena, &landmarks->bandwidths, landmarks->width),
        .packed = kernel_packed_alloc(arena, r, landmarks->width),
        .rows = ARENA_ARRAY(arena, float, (int64_t)LANDMARK_TILE_ROWS * landmarks->width),
        .tile = ARENA_ARRAY(arena, float, landmark_tile_stride(r) * LANDMARK_TILE_ROWS),
        .features = ARENA_ARRAY(arena, double, (r + 1) * LANDMARK_TILE_ROWS),
        .partial = ARENA_ARRAY(arena, double, (r + 2) * (r + 1)),
    };
    *passes = ARENA_ARRAY(arena, LandmarkPasses, 1);
    TRY(comm_agree(task->comm, arena_status(arena)));
    kernel_pack(made.kernel, (Points){landmarks->points, r}, &made.packed);
    **passes = made;
    return STATUS_OK;
}

static double kernel_flops(const LandmarkPasses *p) {
    return 2.0 * p->r * (p->width + 32);
}

static void sum_rows(LandmarkPasses *p, const float *rows, TileSums sums) {
    kernel_matrix_packed(p->kernel, (Points){rows, sums.count}, &p->packed, p->tile,
                         landmark_tile_stride(p->r));
    p->sum_tile(p, sums);
}

static void add_test_rows(void *context, int64_t first, int64_t count, double *sum) {
    LandmarkPasses *p = context;
    for (int64_t i = 0; i < count; i++)
        p->weights[i] = row_weight(p->task->test, first + i);
    sum_rows(p, matrix_rows(p->task->test, first, count), (TileSums){.count = count, .sum = sum});
}

Status landmark_sum_test_rows(LandmarkPasses *p, int64_t *next_slice, double *sum) {
    const Sweep sweep = {.rows = p->task->test->rows,
                         .tile_rows = LANDMARK_TILE_ROWS,
                         .flops_per_row = kernel_flops(p),
                         .span = 1,
                         .sum_count = p->r + 1,
                         .context = p,
                         .add = add_test_rows};
    return sweep_run(p->task->job, &sweep, next_slice, sum);
}

// Adds the first `count` of p->rows to the sums of one side, or takes them out.
static void add_tile(LandmarkPasses *p, int count, int side, double sign) {
    const int64_t size = p->r + 1;
    kernel_matrix_packed(p->kernel, (Points){p->rows, count}, &p->packed, p->tile,
                         landmark_tile_stride(p->r));
    for (int64_t i = 0; i < count; i++) {
        const double factor = side == ROW_FREE ? sqrt(p->weights[i]) : p->weights[i];
        for (int l = 0; l < p->r; l++)
            p->features[i * size + l] = factor * p->tile[i * landmark_tile_stride(p->r) + l];
        p->features[i * size + p->r] = factor;
    }
    // In float64: a float32 sum would lose the small eigenvalues, which are squared here.
    if (side == ROW_FREE)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)size, count, sign, p->features,
                    (int)size, 1, p->partial, (int)size);
    for (int64_t i = 0; i < count && side == ROW_AT_BOUND; i++)
        cblas_daxpy((int)size, sign, p->features + i * size, 1, p->partial + size * size, 1);
}

// Adds the rows in [first, end) that joined a side, or takes out those that left it.
static void move_rows(LandmarkPasses *p, int64_t first, int64_t end, const double *unclipped,
                      const uint8_t *counted, int side, bool joined) {
    int count = 0;
    for (int64_t i = first; i < end; i++) {
        const uint8_t now = row_side(unclipped[i], p->task->plan->bound);
        if (now != counted[i] && (joined ? now : counted[i]) == side) {
            p->weights[count] = row_weight(p->task->train, i);
            memcpy(p->rows + (int64_t)count++ * p->width, matrix_rows(p->task->train, i, 1),
                   p->width * sizeof(float));
        }
        if (count == LANDMARK_TILE_ROWS || (i == end - 1 && count > 0)) {
            add_tile(p, count, side, joined ? 1 : -1);
            count = 0;
        }
    }
}

static void add_partial(LandmarkPasses *p, int64_t count, double *total) {
    comm_reduce_all(p->task->comm, p->partial, count, MPI_DOUBLE, MPI_SUM);
    for (int64_t i = 0; i < count; i++)
        total[i] += p->partial[i];
    memset(p->partial, 0, count * sizeof(double));
}

// The first sums are about 60% of a solve, and each step is taken as a third of what is left.
static Status step(const LandmarkPasses *p, double steps, double fraction) {
    return job_step(p->task->job,
                    steps < 0 ? 0.6 * fraction : 1 - 0.4 * pow(2.0 / 3, steps + fraction / 2));
}

Status landmark_update_row_sums(LandmarkPasses *p, int64_t steps, const double *unclipped,
                                RowSums row_sums) {
    const Task *task = p->task;
    const int64_t own = task->train->rows.count, size = p->r + 1;
    int64_t changed = 0;
    for (int64_t i = 0; i < own; i++)
        changed += row_side(unclipped[i], task->plan->bound) != row_sums.counted[i];
    const double max_changed = comm_max(task->comm, (double)changed);
    const int64_t slices =
        max_changed > 0 ? sweep_slices(max_changed * (kernel_flops(p) + 2 * square((double)size)))
                        : 0;
    for (int64_t slice = 0; slice < slices; slice++) {
        const RowRange part = range_of_part(own, slice, slices);
        const int64_t end = part.first + part.count;
        for (int side = ROW_FREE; side <= ROW_AT_BOUND; side++) {
            move_rows(p, part.first, end, unclipped, row_sums.counted, side, true);
            move_rows(p, part.first, end, unclipped, row_sums.counted, side, false);
        }
        for (int64_t i = part.first; i < end; i++)
            row_sums.counted[i] = row_side(unclipped[i], task->plan->bound);
        add_partial(p, (size + 1) * size, row_sums.values);
        TRY(step(p, (double)steps - 0.5, (double)(slice + 1) / (double)slices));
    }
    return STATUS_OK;
}

// In float64, because the coefficients are large and cancel.
static double dot(const float *values, const double *coefficients, int64_t count) {
    enum { STRANDS = 16 };
    double sums[STRANDS] = {0}, total = 0;
    int64_t l = 0;
    for (; l + STRANDS <= count; l += STRANDS)
        for (int k = 0; k < STRANDS; k++)
            sums[k] += values[l + k] * coefficients[l + k];
    for (; l < count; l++)
        total += values[l] * coefficients[l];
    for (int k = 0; k < STRANDS; k++)
        total += sums[k];
    return total;
}

void landmark_multiply(Kernel *kernel, const PackedPoints *landmarks, const RowMatrix *matrix,
                       int64_t first, int64_t end, const double *coefficients, double offset,
                       float *tile, double *products) {
    const int64_t r = landmarks->count;
    for (; first < end; first += LANDMARK_TILE_ROWS) {
        const int64_t count = min_i64(LANDMARK_TILE_ROWS, end - first);
        const Points some = {matrix_rows(matrix, first, count), count};
        kernel_matrix_packed(kernel, some, landmarks, tile, landmark_tile_stride(r));
        for (int64_t i = 0; i < some.count; i++)
            products[first + i] = offset + dot(tile + i * landmark_tile_stride(r), coefficients, r);
    }
}

Status landmark_products(LandmarkPasses *p, int64_t steps, const double *direction,
                         double *products) {
    const RowMatrix *train = p->task->train;
    const int64_t slices =
        sweep_slices((double)train->rows.total / p->task->comm.size * kernel_flops(p));
    for (int64_t slice = 0; slice < slices; slice++) {
        const RowRange part = range_of_part(train->rows.count, slice, slices);
        landmark_multiply(p->kernel, &p->packed, train, part.first, part.first + part.count,
                          direction, direction[p->r], p->tile, products);
        TRY(step(p, (double)steps, (double)(slice + 1) / (double)slices));
    }
    return STATUS_OK;
}

Status landmark_full_step(LandmarkPasses *p, int64_t steps, const double *direction,
                          const double *unclipped, double *products, double *sum) {
    const RowMatrix *train = p->task->train;
    const int64_t slices =
        sweep_slices((double)train->rows.total / p->task->comm.size * kernel_flops(p));
    memset(sum, 0, (p->r + 1) * sizeof *sum);
    for (int64_t slice = 0; slice < slices; slice++) {
        const RowRange part = range_of_part(train->rows.count, slice, slices);
        const int64_t end = part.first + part.count;
        for (int64_t first = part.first; first < end; first += LANDMARK_TILE_ROWS) {
            const TileSums sums = {.count = min_i64(LANDMARK_TILE_ROWS, end - first),
                                   .direction = direction,
                                   .unclipped = unclipped + first,
                                   .products = products + first,
                                   .sum = p->partial};
            for (int64_t i = 0; i < sums.count; i++)
                p->weights[i] = row_weight(train, first + i);
            sum_rows(p, matrix_rows(train, first, sums.count), sums);
            // Sums of one tile at a time lose fewer digits.
            for (int l = 0; l <= p->r; l++)
                sum[l] += p->partial[l], p->partial[l] = 0;
        }
        TRY(step(p, (double)steps, (double)(slice + 1) / (double)slices));
    }
    comm_reduce_all(p->task->comm, sum, p->r + 1, MPI_DOUBLE, MPI_SUM);
    return STATUS_OK;
}

void landmark_add_rows(LandmarkPasses *p, const double *factors, double *sum) {
    const RowMatrix *train = p->task->train;
    for (int64_t i = 0, count = 0; i < train->rows.count; i++) {
        if (factors[i] != 0) {
            p->weights[count] = factors[i];
            memcpy(p->rows + count++ * p->width, matrix_rows(train, i, 1),
                   p->width * sizeof(float));
        }
        if (count == LANDMARK_TILE_ROWS || (i == train->rows.count - 1 && count > 0)) {
            sum_rows(p, p->rows, (TileSums){.count = count, .sum = p->partial});
            count = 0;
        }
    }
    add_partial(p, p->r + 1, sum);
}
