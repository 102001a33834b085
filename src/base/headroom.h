// MPI, HDF5 and OpenBLAS crash or spin when the system refuses them memory, as it does under
// `ulimit -v` or strict overcommit. So we look for room before they need it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

// What our own allocations leave free for those libraries.
enum { HEADROOM_BYTES = 16 << 20 };

// Touches no page, so it costs a few microseconds at any size.
static inline bool can_map(size_t bytes) {
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}
