// Kernel sums of every variant beside OpenBLAS's sgemm, in turns, counting 2d flops a pair.
#include "base/clock.h"
#include "support/reference.h"

#include <cblas.h>
#include <stdio.h>

enum { ROWS = 2048, COLUMNS = 4096, ROUNDS = 21 };

static double gflops(int64_t m, int64_t n, int64_t k, double start) {
    return 2e-9 * (double)(m * n * k) / (clock_seconds() - start);
}

static double sgemm_rate(int n, int depth, const float *x, const float *y, float *product) {
    const double start = clock_seconds();
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, ROWS, n, depth, 1, x, depth, y, depth, 0,
                product, n);
    return gflops(ROWS, n, depth, start);
}

static double sums_rate(Kernel *kernel, int width, const float *x, const float *y, double *sums) {
    const double start = clock_seconds();
    kernel_sums(kernel, (Points){x, ROWS}, (Points){y, COLUMNS}, NULL, sums);
    return gflops(ROWS, COLUMNS, width, start);
}

static void measure(int width, const float *x, const float *y, float *product, double *sums) {
    SCOPED_ARENA(arena);
    const double s = sqrt(width);
    const Bandwidths one = {.count = 1, .sigma = {s}},
                     six = {.count = 6, .sigma = {s, 2 * s, 4 * s, 8 * s, 16 * s, 32 * s}};
    enum { SAME_SHAPE, SQUARE, ONE, SIX, AVX2, PORTABLE, SIDES };
    Kernel *kernels[SIDES] = {
        [ONE] = kernel_create(&arena, &one, width),
        [SIX] = kernel_create(&arena, &six, width),
        [AVX2] = kernel_create_for_isa(&arena, &one, width, (Isa)min_i64(ISA_AVX2, isa_chosen())),
        [PORTABLE] = kernel_create_for_isa(&arena, &one, width, ISA_PORTABLE)};
    double best[SIDES] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        best[SAME_SHAPE] = fmax(best[SAME_SHAPE], sgemm_rate(COLUMNS, width, x, y, product));
        best[SQUARE] = fmax(best[SQUARE], sgemm_rate(ROWS, ROWS / 2, x, y, product));
        for (int side = ONE; side < (round < 2 ? SIDES : AVX2); side++)
            best[side] = fmax(best[side], sums_rate(kernels[side], width, x, y, sums));
    }
    printf("| %d | %.0f | %.0f | %.0f%% | %.0f | %.0f%% | %.0f | %.0f | %.0f |\n", width, best[ONE],
           best[SAME_SHAPE], 100 * best[ONE] / best[SAME_SHAPE], best[SQUARE],
           100 * best[ONE] / best[SQUARE], best[SIX], best[AVX2], best[PORTABLE]);
}

int main(void) {
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "benchmark"), 0);
    const float *x = normal_values(&arena, &random, ROWS * 1024, 0);
    const float *y = normal_values(&arena, &random, COLUMNS * 1024, 0);
    float *product = ARENA_ARRAY(&arena, float, (ROWS * COLUMNS));
    double *sums = ARENA_ARRAY(&arena, double, ROWS);
    printf("GFLOP/s; %s tiles; %s\n\n", isa_name(isa_chosen()), openblas_get_config());
    printf("| d | Kernel sums | sgemm, same shape | Ratio | sgemm, large | Ratio | Six σ | AVX2 | "
           "Portable |\n| --- | --- | --- | --- | --- | --- | --- | --- | --- |\n");
    static const int widths[] = {8, 16, 54, 212, 784};
    for (int i = 0; i < LENGTH_OF(widths); i++)
        measure(widths[i], x, y, product, sums);
    return 0;
}
