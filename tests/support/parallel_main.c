#include "support/parallel.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[] = "/tmp/mmd_dist-test-XXXXXX";

Comm world(void) {
    return comm_wrap(MPI_COMM_WORLD);
}

const char *scratch_path(const char *name) {
    static char paths[8][PATH_MAX];
    static int next;
    char *path = paths[next++ % 8];
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (world().rank == 0 && !mkdtemp(folder))
        MPI_Abort(MPI_COMM_WORLD, 1);
    comm_broadcast(world(), folder, sizeof folder, 0);
    // Other ranks may be waiting for the one that failed.
    if (count_failures(argv[0], CK_NOFORK, CK_NORMAL) > 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world().rank == 0)
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    MPI_Finalize();
    return 0;
}
