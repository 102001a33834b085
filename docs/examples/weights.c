/* Weighs rows that an MPI program holds in memory.
 *
 *     mpicc weights.c $(pkg-config --cflags --libs mmd_dist) -o weights
 *     mpirun -n 4 ./weights
 */
#include <mmd_dist/mmd_dist.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 500, COLUMNS = 2 };

/* Every rank gets the same status, so all of them can end cleanly. Weights whose verdict is poor
 * give MMD_DIST_BAD_VERDICT. */
static void check(mmd_dist_status status) {
    if (status == MMD_DIST_OK)
        return;
    fprintf(stderr, "%s\n", mmd_dist_error_message());
    MPI_Finalize();
    exit(status);
}

static double bell_shaped(void) {
    return ((double)rand() + rand() + rand()) / RAND_MAX - 1.5;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    /* This rank's rows of both tables. The test rows lie a little to one side. */
    static double train[ROWS * COLUMNS], test[ROWS * COLUMNS], weights[ROWS];
    srand(rank + 1);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        train[i] = bell_shaped();
        test[i] = 0.25 + 0.8 * bell_shaped();
    }

    mmd_dist_options *options;
    check(mmd_dist_options_create(&options));
    check(mmd_dist_options_set(options, "bound", "50"));

    double before, after;
    MPI_Comm comm = MPI_COMM_WORLD;
    check(mmd_dist_kmm(comm, options, COLUMNS, train, ROWS, test, ROWS, weights));
    check(mmd_dist_mmd(comm, options, COLUMNS, train, ROWS, test, ROWS, NULL, &before, NULL));
    check(mmd_dist_mmd(comm, options, COLUMNS, train, ROWS, test, ROWS, weights, &after, NULL));
    if (rank == 0)
        printf("MMD^2 before: %.6f\nMMD^2 after: %.6f\n", before, after);

    mmd_dist_options_destroy(&options);
    MPI_Finalize();
    return 0;
}
