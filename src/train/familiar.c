#include "train/familiar.h"

#include "comm/rows.h"

#include <math.h>
#include <stdlib.h>

enum { QUERIES = 1024, NEIGHBOURS = 4096, CHUNK_ROWS = 128 };

static float squared_distance(const float *x, const float *y, int width) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < width; k++)
        sum += (x[k] - y[k]) * (x[k] - y[k]);
    return sum;
}

// For this rank's queries.
static Status nearest_distances(Comm comm, const RowMatrix *queries, const RowMatrix *neighbours,
                                float *distances) {
    const int width = queries->width;
    SCOPED_ARENA(scratch);
    float *chunk = ARENA_ARRAY(&scratch, float, (int64_t)CHUNK_ROWS *width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < queries->rows.count; i++)
        distances[i] = INFINITY;
    for (int64_t first = 0; first < neighbours->rows.total; first += CHUNK_ROWS) {
        const int count = (int)min_i64(CHUNK_ROWS, neighbours->rows.total - first);
        TRY(rows_gather_range(comm, row_source_of(neighbours), first, count, chunk));
        for (int64_t i = 0; i < queries->rows.count; i++)
            for (int64_t j = 0; j < count; j++) {
                const float distance =
                    squared_distance(queries->values + i * width, chunk + j * width, width);
                distances[i] = distance < distances[i] ? distance : distances[i];
            }
    }
    return STATUS_OK;
}

static int by_value(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

Status familiar_rows(Comm comm, Arena *arena, const Examples *train, const Examples *test,
                     RandomKey key, Examples *sample, double *share) {
    SCOPED_ARENA(scratch);
    Subset rest = subset_of_all(train, key);
    Examples queries, neighbours;
    TRY(subset_copy(comm, &scratch, rest, min_i64(QUERIES, divide_up(rest.count, 4)), &queries));
    const Share asked = queries.matrix.rows;
    rest.first = asked.total;
    rest.count -= asked.total;
    TRY(subset_copy(comm, &scratch, rest, NEIGHBOURS, &neighbours));
    float distances[QUERIES] = {0};
    TRY(nearest_distances(comm, &queries.matrix, &neighbours.matrix, distances + asked.first));
    comm_reduce_all(comm, distances, asked.total, MPI_FLOAT, MPI_SUM);
    qsort(distances, asked.total, sizeof *distances, by_value);
    const float usual = distances[asked.total * 95 / 100];

    TRY(subset_copy(comm, arena, subset_of_all(test, key), QUERIES, sample));
    const Share rows = sample->matrix.rows;
    sample->weights = ARENA_ARRAY(arena, float, rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(nearest_distances(comm, &sample->matrix, &neighbours.matrix, distances));
    int64_t familiar = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        sample->weights[i] = distances[i] <= usual;
        familiar += distances[i] <= usual;
    }
    *share = (double)comm_sum_i64(comm, familiar) / (double)rows.total;
    return STATUS_OK;
}
