// Sums of whole numbers over the ranks, for loops that take thousands of them. Each takes log₂ P
// rounds on any number of ranks, where MPI's choice for this size often takes P, and numbers that
// fit in 32 bits travel so. The functions are collective.
#pragma once

#include "comm/comm.h"

// Of each row of values[rows][bounds[comm.size]], rank r gets the sums from bounds[r] to
// bounds[r + 1]. Its other values are spoilt.
void comm_scatter_sums(Comm comm, int64_t *values, int rows, const int64_t *bounds);

// Every rank gets all the sums.
void comm_share_sums(Comm comm, int64_t *values, int64_t count);
