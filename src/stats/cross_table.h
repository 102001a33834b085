// Sums over the rows in each pair of two columns' bins.
#pragma once

#include <stdint.h>

typedef struct {
    const uint8_t *down, *across; // each row's bins
    int64_t count;
    const double *values; // [count][sum_count]; NULL counts the rows, with a sum_count of 1
} CrossedRows;

// Local. Adds to cells[down][across_bins][sum_count]. It is inline so that its sizes are constants.
static inline void cross_tabulate(CrossedRows rows, int across_bins, int sum_count, double *cells) {
    if (!rows.values) {
        for (int64_t i = 0; i < rows.count; i++)
            cells[rows.down[i] * across_bins + rows.across[i]]++;
        return;
    }
    for (int64_t i = 0; i < rows.count; i++) {
        double *cell = cells + (int64_t)(rows.down[i] * across_bins + rows.across[i]) * sum_count;
#pragma omp simd
        for (int k = 0; k < sum_count; k++)
            cell[k] += rows.values[i * sum_count + k];
    }
}
