// Whether a job fits in the memory of its nodes.
#pragma once

#include "comm/comm.h"

// Collective. Fails, naming `what` and both sizes, when the ranks of some node together need more
// than the node, its control group or a rank's address-space limit has left.
Status memory_check(Comm comm, double bytes_on_this_rank, const char *what);

// What rows_gather and rows_fetch hold beside their output of this size.
static inline double gather_bytes(Comm comm, double bytes) {
    return comm.size > 1 ? bytes : 0;
}

static inline double fetch_bytes(Comm comm, double bytes) {
    return 2 * gather_bytes(comm, bytes);
}

// Local. Call it before the first BLAS or LAPACK call of a piece of work. OpenBLAS maps its buffer
// in that call, and tries for ever if it cannot.
Status memory_reserve_blas(void);

// Local. What this process holds now, and the most that it has held.
double memory_held_bytes(void);
double memory_peak_bytes(void);
