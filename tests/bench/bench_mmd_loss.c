// Prints the median seconds of one unbiased MMD² with both gradients, for tests/bench/training.py.
#include "base/clock.h"
#include "mmd/loss.h"
#include "support/reference.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 256, WIDTH = 16, ROUNDS = 51 };

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static Status measure(void) {
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "benchmark"), 0);
    const MmdLossOptions options = {
        {.count = 6, .sigma = {1, 2, 4, 8, 16, 32}}, WIDTH, .unbiased = true, ROWS, ROWS};
    const int64_t values = (int64_t)ROWS * WIDTH;
    MmdSide sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = (MmdSide){ROWS, normal_values(&arena, &random, values, 0.25 * i), NULL,
                             ARENA_ARRAY(&arena, float, values)};
    MmdLoss *loss;
    TRY(mmd_loss_create(comm_wrap(MPI_COMM_SELF), &arena, &options, &loss));
    double seconds[ROUNDS], mmd2 = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = clock_seconds();
        mmd2 = mmd_loss_evaluate(loss, sides[0], sides[1]);
        seconds[round] = clock_seconds() - start;
    }
    qsort(seconds, ROUNDS, sizeof *seconds, compare);
    printf("{\"seconds\": %g, \"mmd2\": %g}\n", seconds[ROUNDS / 2], mmd2);
    return STATUS_OK;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const Status status = measure();
    MPI_Finalize();
    return (int)status;
}
