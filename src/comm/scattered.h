// Fetching many rows that are scattered over a table on disk.
#pragma once

#include "comm/rows.h"

// Collective. As rows_fetch_together, but each owner reads what all ranks want in one sweep, and
// takes rows that lie close together in one read. Spools must give MATRIX_MAX_ROWS at once.
Status rows_fetch_scattered(Comm comm, const RowFetch *arrays, int array_count, const int64_t *rows,
                            int count);
