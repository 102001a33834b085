#include "mmd/neighbours.h"

#include <math.h>

Neighbours neighbours_create(Arena *arena, const RowMatrix *table, int64_t max_pairs) {
    const Bandwidths any = {.count = 1, .sigma = {1}, .coded_count = table->coded_count};
    return (Neighbours){kernel_create(arena, &any, table->width),
                        ARENA_ARRAY(arena, float, max_pairs)};
}

void neighbours_find(Neighbours neighbours, Points x, Points y, double *nearest) {
    kernel_distances(neighbours.kernel, x, y, neighbours.distances);
    for (int64_t i = 0; i < x.count; i++) {
        float *row = neighbours.distances + i * y.count, min = INFINITY;
        if (x.values == y.values)
            row[i] = INFINITY;
#pragma omp simd reduction(min : min)
        for (int64_t j = 0; j < y.count; j++)
            min = row[j] < min ? row[j] : min;
        nearest[i] = fmin(nearest[i], min);
    }
}

void neighbours_find_among(Neighbours neighbours, Points x, const uint32_t *clusters,
                           double *nearest) {
    if (!clusters) {
        neighbours_find(neighbours, x, x, nearest);
        return;
    }
    kernel_distances(neighbours.kernel, x, x, neighbours.distances);
    for (int64_t i = 0; i < x.count; i++)
        for (int64_t j = 0; j < x.count; j++)
            if (clusters[j] != clusters[i])
                nearest[i] = fmin(nearest[i], neighbours.distances[i * x.count + j]);
}
