// Runs the program's own main once for each list of arguments, in one MPI job, because 64 ranks
// take far longer to start on a small machine than to work. The word "then" ends each list.
#include "cli/process/blas_threads.h"

#include <mpi.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_main(int count, char **words), __wrap_main(int count, char **words);
int __real_MPI_Init(int *count, char ***words), __wrap_MPI_Init(int *count, char ***words);
int __real_MPI_Finalize(void), __wrap_MPI_Finalize(void);

int __wrap_MPI_Init(int *count, char ***words) {
    (void)count, (void)words;
    return MPI_SUCCESS;
}

int __wrap_MPI_Finalize(void) {
    return MPI_SUCCESS;
}

int __wrap_main(int count, char **words) {
    blas_use_one_thread();
    __real_MPI_Init(&count, &words);
    int status = 0;
    for (int start = 0, end = 1; end < count && status == 0; end++) {
        if (strcmp(words[end], "then") == 0) {
            status = __real_main(end - start, words + start);
            start = end;
        }
    }
    __real_MPI_Finalize();
    return status;
}
// NOLINTEND(bugprone-reserved-identifier)
