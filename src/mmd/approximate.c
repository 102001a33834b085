#include "mmd/approximate.h"

#include "base/denormals.h"
#include "comm/memory.h"
#include "mmd/permutation.h"
#include "mmd/sweep.h"

#include <cblas.h>

// A round of permutations shares one pass over the rows.
enum { SUMMED_ROWS = MATRIX_MAX_ROWS, TILE_ROWS = 512, ROUND_SIZE = 256 };

Status approximation_create(Comm comm, const TablePair *tables, int landmarks, uint64_t seed,
                            Arena *arena, Approximation *approximation) {
    const RowMatrix *train = tables->train, *test = tables->test;
    Landmarks *chosen = &approximation->landmarks;
    approximation->tables = tables;
    landmarks = (int)min_i64(landmarks, represented_rows(train) + represented_rows(test));
    const double rows = (double)(train->rows.total + test->rows.total);
    TRY(memory_check(comm, landmarks_bytes(landmarks, rows, train->width), "--landmarks"));
    TRY(landmarks_choose(comm, train, test, &tables->bandwidths, landmarks, seed, arena, chosen));
    return landmarks_coverage(comm, chosen, train, test, seed, &approximation->train_coverage,
                              &approximation->test_coverage);
}

// From sums of k(landmark, x), [landmarks][columns], to sums of φ(x).
static void turn_into_features(const Landmarks *landmarks, int columns, double *sums) {
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, landmarks->count,
                columns, 1, landmarks->factor, landmarks->count, sums, columns);
}

// The sweep over one side, as its part of a stage that covers both.
static Sweep sweep_of_side(const Approximation *approximation, int side, Stage stage, int columns) {
    const RowRange train = approximation->tables->train->rows,
                   test = approximation->tables->test->rows;
    const Landmarks *landmarks = &approximation->landmarks;
    const double train_span = stage.span * (double)train.total / (double)(train.total + test.total);
    return (Sweep){.rows = side == 0 ? train : test,
                   .flops_per_row = 2.0 * landmarks->count * (landmarks->width + 32 + columns),
                   .from = stage.from + side * train_span,
                   .span = side == 0 ? train_span : stage.span - train_span,
                   .sum_count = (int64_t)landmarks->count * columns};
}

typedef struct {
    Kernel *kernel;
    Points landmarks;
    const RowMatrix *rows;
    float *weights;
} Embedding;

static void add_to_embedding(void *context, int64_t first, int64_t count, double *sums) {
    const Embedding *e = context;
    const Points rows = {matrix_rows(e->rows, first, count), count};
    kernel_sums(e->kernel, e->landmarks, rows, e->weights + first, sums);
}

Status approximate_mmd(Job *job, const Approximation *approximation, const double *weights,
                       MmdEstimate *estimate) {
    const TablePair *tables = approximation->tables;
    const Landmarks *landmarks = &approximation->landmarks;
    const RowMatrix *sides[] = {tables->train, tables->test};
    const int64_t count = landmarks->count;
    SCOPED_ARENA(scratch);
    Embedding embedding = {
        .kernel = kernel_create(&scratch, &tables->bandwidths, landmarks->width),
        .landmarks = {landmarks->points, count},
        .weights =
            ARENA_ARRAY(&scratch, float, max_i64(sides[0]->rows.count, sides[1]->rows.count))};
    double *features = ARENA_ARRAY(&scratch, double, 2 * count); // the training side's first
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    SCOPED_STATE(state, job);
    int64_t next_slices[2] = {0};
    TRY(job_keep(job, "approximate/next", VALUE_INT64, 2, next_slices));
    TRY(job_keep(job, "approximate/sums", VALUE_DOUBLE, 2 * count, features));
    Mass masses[2];
    for (int side = 0; side < 2; side++) {
        embedding.rows = sides[side];
        masses[side] =
            mmd_side_weights(job->comm, sides[side], side == 0 ? weights : NULL, embedding.weights);
        Sweep sweep = sweep_of_side(approximation, side, (Stage){.span = 1}, 1);
        sweep.tile_rows = SUMMED_ROWS;
        sweep.context = &embedding;
        sweep.add = add_to_embedding;
        TRY(sweep_run(job, &sweep, &next_slices[side], features + side * count));
    }

    const double coverages[] = {approximation->train_coverage, approximation->test_coverage};
    double sums[PAIR_KINDS], diagonals[2];
    for (int side = 0; side < 2; side++) {
        double *own = features + side * count;
        turn_into_features(landmarks, 1, own);
        sums[side] = cblas_ddot((int)count, own, 1, own, 1);
        diagonals[side] = coverages[side] * tables->bandwidths.count * masses[side].sum_of_squares;
    }
    sums[PAIRS_ACROSS] = cblas_ddot((int)count, features, 1, features + count, 1);
    *estimate = mmd_from_sums(sums, diagonals, masses);
    return STATUS_OK;
}

typedef struct {
    Relabelling relabelling;
    int columns; // its count, rounded up to whole bytes
    Kernel *kernel;
    PackedPoints landmarks;
    float *tile, *contrasts, *products;
    const RowMatrix *rows;
    Spool *bits; // for this rank's rows
} Round;

// The sums are [landmarks][columns].
static void add_tile(void *context, int64_t first, int64_t row_count, double *sums) {
    SCOPED_FLUSH_DENORMALS;
    const Round *round = context;
    const Points rows = {matrix_rows(round->rows, first, row_count), row_count};
    const uint8_t *bits = relabel_read(&round->relabelling, round->bits, first, row_count);
    const int count = (int)round->landmarks.count, columns = round->columns;
    kernel_matrix_packed(round->kernel, rows, &round->landmarks, round->tile, count);
    relabel_contrasts(&round->relabelling, bits, rows.count, round->contrasts);
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, count, columns, (int)rows.count, 1,
                round->tile, count, round->contrasts, columns, 0, round->products, columns);
    for (int i = 0; i < count * columns; i++)
        sums[i] += round->products[i];
}

// What the rounds share.
typedef struct {
    const Approximation *approximation;
    Spool *bits;
} Permuting;

static Status run_round(Job *job, Stage stage, const void *context, Relabelling relabelling,
                        double *values) {
    const Permuting *permuting = context;
    const Approximation *approximation = permuting->approximation;
    const TablePair *tables = approximation->tables;
    const Landmarks *landmarks = &approximation->landmarks;
    const RowMatrix *sides[] = {tables->train, tables->test};
    const int64_t bytes = relabel_bytes(&relabelling), columns = LABELS_IN_BYTE * bytes;
    const int64_t count = landmarks->count;
    SCOPED_ARENA(scratch);
    Round round = {.relabelling = relabelling,
                   .bits = permuting->bits,
                   .columns = (int)columns,
                   .kernel = kernel_create(&scratch, &tables->bandwidths, landmarks->width),
                   .landmarks = kernel_packed_alloc(&scratch, count, landmarks->width),
                   .tile = ARENA_ARRAY(&scratch, float, (TILE_ROWS * count)),
                   .contrasts = ARENA_ARRAY(&scratch, float, (TILE_ROWS * columns)),
                   .products = ARENA_ARRAY(&scratch, float, (count * columns))};
    double *sums = ARENA_ARRAY(&scratch, double, (count * columns));
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    kernel_pack(round.kernel, (Points){landmarks->points, count}, &round.landmarks);
    SCOPED_STATE(state, job);
    int64_t next_slices[2] = {0};
    TRY(job_keep(job, "approximate/round_next", VALUE_INT64, 2, next_slices));
    TRY(job_keep(job, "approximate/round_sums", VALUE_DOUBLE, count * columns, sums));
    for (int side = 0; side < 2; side++) {
        round.rows = sides[side];
        Sweep sweep = sweep_of_side(approximation, side, stage, round.columns);
        sweep.tile_rows = TILE_ROWS;
        sweep.context = &round;
        sweep.add = add_tile;
        relabel_into(&relabelling, side * relabelling.n_train + sweep.rows.first, sweep.rows.count,
                     round.bits, 0);
        TRY(sweep_run(job, &sweep, &next_slices[side], sums));
    }
    turn_into_features(landmarks, round.columns, sums);
    for (int p = 0; p < relabelling.count; p++)
        values[p] = cblas_ddot((int)count, sums + p, round.columns, sums + p, round.columns);
    return STATUS_OK;
}

Status approximate_permute(Job *job, const Approximation *approximation, uint64_t seed,
                           int64_t count, double *values) {
    const TablePair *tables = approximation->tables;
    const Relabelling largest = {.count = (int)min_i64(count, ROUND_SIZE), .deal = tables->deal};
    SCOPED_ARENA(scratch);
    const Permuting permuting = {
        .approximation = approximation,
        .bits = relabel_spool(job->spool_file, &scratch, &largest,
                              max_i64(tables->train->rows.count, tables->test->rows.count))};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    return permutation_run_rounds(job, (Rounds){ROUND_SIZE, &permuting, run_round}, tables, seed,
                                  count, values);
}
