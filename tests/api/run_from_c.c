// run_from_c COMMAND [NAME VALUE]...: a run through the public API alone. Rank 0 prints the
// summary, and each rank writes its values to values.RANK.
#include "mmd_dist/mmd_dist.h"

#include <stdio.h>

static int write_values(int rank, const mmd_dist_result *result) {
    char name[32];
    snprintf(name, sizeof name, "values.%d", rank);
    FILE *file = fopen(name, "wb");
    if (file && mmd_dist_result_values(result))
        fwrite(mmd_dist_result_values(result), sizeof(double),
               mmd_dist_result_rows(result) * mmd_dist_result_width(result), file);
    return !file || fclose(file) != 0;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    mmd_dist_options *options = NULL;
    mmd_dist_result *result = NULL;
    int status = mmd_dist_options_create_for(argv[1], &options);
    for (int i = 2; i + 1 < argc && status == MMD_DIST_OK; i += 2)
        status = mmd_dist_options_set(options, argv[i], argv[i + 1]);
    if (status == MMD_DIST_OK)
        status = mmd_dist_run(MPI_COMM_WORLD, options, &result);
    if (rank == 0)
        puts(result ? mmd_dist_result_summary(result) : mmd_dist_error_message());
    if (status == MMD_DIST_OK)
        status = write_values(rank, result);
    mmd_dist_result_destroy(&result);
    mmd_dist_options_destroy(&options);
    MPI_Finalize();
    return status;
}
