// What the program cannot bring into SimGrid, where all ranks are one process: its hook before the
// libraries load, and ScaLAPACK, which is bound to a real MPI and serves only --solver ipm.
#include "cli/process/blas_threads.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

// A virtual machine can take twenty times as long to touch a page that its host took back, and the
// unluckiest rank would set everyone's time. So the first rank to load touches a heap for all.
__attribute__((constructor)) static void warm_heap(void) {
    enum { PAGE = 4096 };
    const char *wanted = getenv("WARM_HEAP_BYTES");
    if (!wanted)
        return;
    const size_t bytes = strtoull(wanted, NULL, 10) / PAGE * PAGE;
    unsetenv("WARM_HEAP_BYTES");
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    char *heap = aligned_alloc(PAGE, bytes);
    if (heap)
        madvise(heap, bytes, MADV_HUGEPAGE);
    for (size_t at = 0; heap && at < bytes; at += PAGE)
        ((volatile char *)heap)[at] = 1;
    free(heap);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): it replaces libc's
int malloc_trim(size_t kept) {
    (void)kept;
    return 0;
}

void blas_use_one_thread(void) {
}

#define ABSENT(name)                                                                               \
    void name(void);                                                                               \
    void name(void) {                                                                              \
        fputs("ScaLAPACK cannot be simulated\n", stderr);                                          \
        abort();                                                                                   \
    }

ABSENT(Csys2blacs_handle)
ABSENT(Cfree_blacs_system_handle)
ABSENT(Cblacs_gridinit)
ABSENT(Cblacs_freebuff)
ABSENT(Cblacs_gridexit)
ABSENT(pdpotrf_)
ABSENT(pdtrsv_)
ABSENT(pdsymv_)
