// Sums over the rows in each pair of two columns' bins.
#pragma once

#include <stdint.h>

typedef struct {
    const uint8_t *down, *across; // each row's bins
    int64_t count;
    const double *values; // [count][sum_count]; NULL counts the rows
} CrossedRows;

// Local. Adds to cells[down][across_bins][sum_count]. It is inline so that its sizes are constants.
static inline void cross_tabulate(CrossedRows rows, int across_bins, int sum_count, double *cells) {
    for (int64_t i = 0; i < rows.count; i++) {
        double *restrict cell =
            cells + (int64_t)(rows.down[i] * across_bins + rows.across[i]) * sum_count;
        for (int k = 0; k < sum_count; k++)
            cell[k] += rows.values ? rows.values[i * sum_count + k] : 1;
    }
}
