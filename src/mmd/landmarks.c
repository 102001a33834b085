#include "mmd/landmarks.h"

#include "comm/memory.h"
#include "solve/cholesky.h"
#include "stats/sample.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { CANDIDATES_PER_LANDMARK = 4, COVERAGE_ROWS = 256 };

// δ, for each bandwidth: above what float32 rounding does to the eigenvalues of K_zz.
static const double JITTER = 3e-5;

// The candidates are held twice: as they are, and packed for the kernel.
double landmarks_bytes(double wanted, double rows, int width) {
    const double candidates = fmin(CANDIDATES_PER_LANDMARK * wanted, rows), r = fmin(wanted, rows);
    return 20 * r * r + 4.0 * width * (r + 2 * candidates) + kernel_bytes(width);
}

// Odds are k(x, x) less the largest kernel value with a landmark, so repeats are never drawn.
static int64_t draw_candidate(const float *nearest, int64_t count, double at_zero, Random *random) {
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += at_zero * (1 - JITTER) > nearest[i] ? at_zero - nearest[i] : 0;
    double left = total * random_uniform(random);
    int64_t drawn = -1;
    for (int64_t i = 0; i < count && left > 0; i++) {
        if (at_zero * (1 - JITTER) > nearest[i]) {
            left -= at_zero - nearest[i];
            drawn = i;
        }
    }
    return drawn;
}

static Status spread_out(Points candidates, int wanted, uint64_t seed, Landmarks *landmarks) {
    const int64_t width = landmarks->width;
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, &landmarks->bandwidths, landmarks->width);
    PackedPoints packed = kernel_packed_alloc(&scratch, candidates.count, landmarks->width);
    float *nearest = ARENA_ARRAY(&scratch, float, candidates.count);
    float *row = ARENA_ARRAY(&scratch, float, candidates.count);
    float *gram = ARENA_ARRAY(&scratch, float, ((int64_t)wanted * wanted));
    TRY(arena_status(&scratch));
    kernel_pack(kernel, candidates, &packed);
    Random random = random_stream(random_key(seed, "landmark draws"), 0);
    const double at_zero = landmarks->bandwidths.count;
    while (landmarks->count < wanted) {
        const int64_t drawn = draw_candidate(nearest, candidates.count, at_zero, &random);
        if (drawn < 0)
            break;
        float *point = landmarks->points + landmarks->count++ * width;
        memcpy(point, candidates.values + drawn * width, width * sizeof(float));
        kernel_matrix_packed(kernel, (Points){point, 1}, &packed, row, candidates.count);
        for (int64_t i = 0; i < candidates.count; i++)
            nearest[i] = row[i] > nearest[i] ? row[i] : nearest[i];
    }
    const int64_t r = landmarks->count;
    const Points points = {landmarks->points, r};
    kernel_gram(kernel, points, gram, r);
    const double delta = JITTER * at_zero * fmax(1, sqrt((double)r / 512));
    for (int64_t i = 0; i < r; i++)
        for (int64_t j = 0; j < r; j++)
            landmarks->gram[i * r + j] =
                ((double)gram[i * r + j] + gram[j * r + i]) / 2 + (i == j ? delta : 0);
    return STATUS_OK;
}

Status landmarks_choose(Comm comm, const RowMatrix *train, const RowMatrix *test,
                        const Bandwidths *bandwidths, int wanted, uint64_t seed, Arena *arena,
                        Landmarks *landmarks) {
    TRY(comm_agree(comm, memory_reserve_blas()));
    const int64_t width = train->width;
    const int count = (int)min_i64((int64_t)CANDIDATES_PER_LANDMARK * wanted,
                                   represented_rows(train) + represented_rows(test));
    wanted = (int)min_i64(wanted, count);
    *landmarks = (Landmarks){.bandwidths = *bandwidths,
                             .width = train->width,
                             .points = ARENA_ARRAY(arena, float, (wanted * width)),
                             .gram = ARENA_ARRAY(arena, double, ((int64_t)wanted * wanted)),
                             .factor = ARENA_ARRAY(arena, double, ((int64_t)wanted * wanted))};
    SCOPED_ARENA(scratch);
    float *candidates = ARENA_ARRAY(&scratch, float, (count * width));
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    TRY(pooled_sample(comm, train, test, random_key(seed, "landmarks"), count, candidates));
    TRY(comm_agree(comm, comm.rank == 0
                             ? spread_out((Points){candidates, count}, wanted, seed, landmarks)
                             : STATUS_OK));
    comm_broadcast(comm, &landmarks->count, sizeof landmarks->count, 0);
    const int64_t r = landmarks->count;
    comm_broadcast(comm, landmarks->points, r * width * (int64_t)sizeof(float), 0);
    comm_broadcast(comm, landmarks->gram, r * r * (int64_t)sizeof(double), 0);
    memcpy(landmarks->factor, landmarks->gram, r * r * sizeof(double));
    bool is_definite = false;
    TRY(cholesky_factor(comm, landmarks->count, landmarks->factor, &is_definite));
    return is_definite
               ? STATUS_OK
               : FAIL("the landmarks' Gram matrix cannot be factored; use fewer --landmarks");
}

Status landmarks_coverage(Comm comm, const Landmarks *landmarks, const RowMatrix *train,
                          const RowMatrix *test, uint64_t seed, double *train_coverage,
                          double *test_coverage) {
    const int64_t r = landmarks->count, width = landmarks->width;
    const int from_train = (int)min_i64(COVERAGE_ROWS, represented_rows(train));
    const int from_test = (int)min_i64(COVERAGE_ROWS, represented_rows(test));
    const int count = from_train + from_test;
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, &landmarks->bandwidths, landmarks->width);
    float *rows = ARENA_ARRAY(&scratch, float, (count * width));
    float *values = ARENA_ARRAY(&scratch, float, (count * r));
    double *features = ARENA_ARRAY(&scratch, double, (count * r));
    TRY(comm_agree(comm, arena_status(&scratch)));
    const RandomKey key = random_key(seed, "coverage");
    TRY(weighted_sample(comm, train, key, from_train, rows));
    TRY(weighted_sample(comm, test, key, from_test, rows + from_train * width));
    kernel_matrix(kernel, (Points){rows, count}, (Points){landmarks->points, r}, values, r);
    for (int64_t i = 0; i < count * r; i++)
        features[i] = values[i];
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, count, (int)r, 1,
                landmarks->factor, (int)r, features, (int)r);
    double sums[2] = {0};
    for (int64_t i = 0; i < count * r; i++)
        sums[i >= from_train * r] += square(features[i]) / landmarks->bandwidths.count;
    *train_coverage = fmin(1, sums[0] / from_train);
    *test_coverage = fmin(1, sums[1] / from_test);
    return STATUS_OK;
}
