#include "mmd/approximate.h"

#include "base/denormals.h"
#include "comm/memory.h"
#include "mmd/permutation.h"

#include <cblas.h>

// A round is one pass over the rows, and the unit between checkpoints.
enum { SUMMED_ROWS = 1 << 16, TILE_ROWS = 512, ROUND_SIZE = 256 };

Status approximation_create(Comm comm, const TablePair *tables, int landmarks, uint64_t seed,
                            Arena *arena, Approximation *approximation) {
    const RowMatrix *train = tables->train, *test = tables->test;
    Landmarks *chosen = &approximation->landmarks;
    approximation->tables = tables;
    landmarks = (int)min_i64(landmarks, train->rows.total + test->rows.total);
    TRY(memory_check(comm, landmarks_bytes(landmarks, train->width), "--landmarks"));
    TRY(landmarks_choose(comm, train, test, &tables->bandwidths, landmarks, seed, arena, chosen));
    return landmarks_coverage(comm, chosen, train, test, seed, &approximation->train_coverage,
                              &approximation->test_coverage);
}

// From this rank's sums of k(landmark, x), [landmarks][columns], to all ranks' sums of φ(x).
static void total_in_features(Comm comm, const Landmarks *landmarks, int columns, double *sums) {
    comm_reduce_all(comm, sums, (int64_t)landmarks->count * columns, MPI_DOUBLE, MPI_SUM);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, landmarks->count,
                columns, 1, landmarks->factor, landmarks->count, sums, columns);
}

static Points rows_from(const RowMatrix *matrix, int64_t first, int64_t most) {
    return (Points){matrix->values + first * matrix->width,
                    min_i64(matrix->rows.count - first, most)};
}

// The share of this rank's rows that come before a row of one side.
static double share_before(const TablePair *tables, int side, int64_t row) {
    const int64_t train = tables->train->rows.count, test = tables->test->rows.count;
    return (double)(side * train + row) / (double)(train + test);
}

Status approximate_mmd(const Job *job, const Approximation *approximation, const double *weights,
                       MmdEstimate *estimate) {
    const TablePair *tables = approximation->tables;
    const Landmarks *landmarks = &approximation->landmarks;
    const RowMatrix *sides[] = {tables->train, tables->test};
    const int count = landmarks->count;
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, &tables->bandwidths, landmarks->width);
    float *narrow =
        ARENA_ARRAY(&scratch, float, max_i64(sides[0]->rows.count, sides[1]->rows.count));
    double *features[] = {ARENA_ARRAY(&scratch, double, count),
                          ARENA_ARRAY(&scratch, double, count)};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    const double coverages[] = {approximation->train_coverage, approximation->test_coverage};
    Mass masses[2];
    double sums[PAIR_KINDS], diagonals[2];
    for (int side = 0; side < 2; side++) {
        const Share rows = sides[side]->rows;
        masses[side] = mmd_narrow_weights(job->comm, rows, side == 0 ? weights : NULL, narrow);
        for (int64_t row = 0; row < rows.count; row += SUMMED_ROWS) {
            job_progress(job, share_before(tables, side, row));
            kernel_sums(kernel, (Points){landmarks->points, count},
                        rows_from(sides[side], row, SUMMED_ROWS), narrow + row, features[side]);
        }
        total_in_features(job->comm, landmarks, 1, features[side]);
        sums[side] = cblas_ddot(count, features[side], 1, features[side], 1);
        diagonals[side] = coverages[side] * tables->bandwidths.count * masses[side].sum_of_squares;
    }
    sums[PAIRS_ACROSS] = cblas_ddot(count, features[0], 1, features[1], 1);
    *estimate = mmd_from_sums(sums, diagonals, masses);
    return STATUS_OK;
}

typedef struct {
    Relabelling relabelling;
    int columns; // its count, rounded up to whole bytes
    Kernel *kernel;
    PackedPoints landmarks;
    float *tile, *contrasts, *products;
    double *sums; // [landmarks][columns]
} Round;

static void add_tile(const Round *round, Points rows, const uint8_t *bits) {
    SCOPED_FLUSH_DENORMALS;
    const int count = (int)round->landmarks.count, columns = round->columns;
    kernel_matrix_packed(round->kernel, rows, &round->landmarks, round->tile, count);
    relabel_contrasts(&round->relabelling, bits, rows.count, round->contrasts);
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, count, columns, (int)rows.count, 1,
                round->tile, count, round->contrasts, columns, 0, round->products, columns);
    for (int i = 0; i < count * columns; i++)
        round->sums[i] += round->products[i];
}

static Status run_round(Job *job, Stage stage, const void *context, Relabelling relabelling,
                        double *values) {
    const Approximation *approximation = context;
    const TablePair *tables = approximation->tables;
    const Landmarks *landmarks = &approximation->landmarks;
    const RowMatrix *sides[] = {tables->train, tables->test};
    const int64_t bytes = relabel_bytes(&relabelling), columns = LABELS_IN_BYTE * bytes;
    const int64_t count = landmarks->count;
    SCOPED_ARENA(scratch);
    Round round = {.relabelling = relabelling,
                   .columns = (int)columns,
                   .kernel = kernel_create(&scratch, &tables->bandwidths, landmarks->width),
                   .landmarks = kernel_packed_alloc(&scratch, count, landmarks->width),
                   .tile = ARENA_ARRAY(&scratch, float, TILE_ROWS *count),
                   .contrasts = ARENA_ARRAY(&scratch, float, TILE_ROWS *columns),
                   .products = ARENA_ARRAY(&scratch, float, count *columns),
                   .sums = ARENA_ARRAY(&scratch, double, count *columns)};
    uint8_t *bits =
        ARENA_ARRAY(&scratch, uint8_t, bytes * max_i64(sides[0]->rows.count, sides[1]->rows.count));
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    kernel_pack(round.kernel, (Points){landmarks->points, count}, &round.landmarks);
    for (int side = 0; side < 2; side++) {
        const Share rows = sides[side]->rows;
        relabel_rows(&relabelling, side * relabelling.n_train + rows.first, rows.count, bits);
        for (int64_t row = 0; row < rows.count; row += TILE_ROWS) {
            job_progress(job, stage.from + stage.span * share_before(tables, side, row));
            add_tile(&round, rows_from(sides[side], row, TILE_ROWS), bits + row * bytes);
        }
    }
    total_in_features(job->comm, landmarks, round.columns, round.sums);
    for (int p = 0; p < relabelling.count; p++)
        values[p] =
            cblas_ddot((int)count, round.sums + p, round.columns, round.sums + p, round.columns);
    return STATUS_OK;
}

Status approximate_permute(Job *job, const Approximation *approximation, uint64_t seed,
                           int64_t count, double *values) {
    return permutation_run_rounds(job, (Rounds){ROUND_SIZE, approximation, run_round},
                                  approximation->tables, seed, count, values);
}
