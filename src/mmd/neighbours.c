#include "mmd/neighbours.h"

#include <math.h>

Neighbours neighbours_create(Arena *arena, int width, int64_t most_pairs) {
    return (Neighbours){kernel_create(arena, &(Bandwidths){1, {1}}, width),
                        ARENA_ARRAY(arena, float, most_pairs)};
}

void neighbours_find(Neighbours neighbours, Points x, Points y, double *nearest) {
    kernel_distances(neighbours.kernel, x, y, neighbours.distances);
    for (int64_t i = 0; i < x.count; i++) {
        float *row = neighbours.distances + i * y.count, least = INFINITY;
        if (x.values == y.values)
            row[i] = INFINITY;
#pragma omp simd reduction(min : least)
        for (int64_t j = 0; j < y.count; j++)
            least = row[j] < least ? row[j] : least;
        nearest[i] = fmin(nearest[i], least);
    }
}
