#include "train/guard/familiar.h"

#include "base/order.h"
#include "comm/rows.h"
#include "mmd/neighbours.h"

#include <math.h>

enum { QUERIES = 1024, NEIGHBOURS = 4096, CHUNK_ROWS = 256 };

// For this rank's queries.
static Status nearest_distances(Comm comm, const InputLayout *layout, const RowMatrix *query_cells,
                                const RowMatrix *others, double *distances) {
    SCOPED_ARENA(scratch);
    const RowMatrix queries = layout_inputs(layout, query_cells, &scratch);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const Points own = {matrix_rows(&queries, 0, queries.rows.count), queries.rows.count};
    const Neighbours neighbours = neighbours_create(&scratch, &queries, own.count * CHUNK_ROWS);
    float *chunk = ARENA_ARRAY(&scratch, float, (int64_t)CHUNK_ROWS *queries.width);
    float *cells = ARENA_ARRAY(&scratch, float, (int64_t)CHUNK_ROWS * others->width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < own.count; i++)
        distances[i] = INFINITY;
    for (int64_t first = 0; first < others->rows.total; first += CHUNK_ROWS) {
        const int count = (int)min_i64(CHUNK_ROWS, others->rows.total - first);
        TRY(rows_gather_range(comm, row_source_of(others), first, count, cells));
        layout_expand(layout, cells, count, chunk);
        neighbours_find(neighbours, own, (Points){chunk, count}, distances);
    }
    return STATUS_OK;
}

Status familiar_rows(Comm comm, Arena *arena, const InputLayout *layout, const Examples *train,
                     const Examples *test, RandomKey key, Examples *sample, double *share) {
    SCOPED_ARENA(scratch);
    Subset rest = subset_of_all(train, key);
    Examples queries, neighbours;
    TRY(subset_copy(comm, &scratch, rest, min_i64(QUERIES, divide_up(rest.count, 4)), &queries));
    const RowRange asked = queries.matrix.rows;
    rest.first = asked.total;
    rest.count -= asked.total;
    TRY(subset_copy(comm, &scratch, rest, NEIGHBOURS, &neighbours));
    double distances[QUERIES] = {0};
    TRY(nearest_distances(comm, layout, &queries.matrix, &neighbours.matrix,
                          distances + asked.first));
    comm_reduce_all(comm, distances, asked.total, MPI_DOUBLE, MPI_SUM);
    const double usual = select_value(distances, (int)asked.total, (int)asked.total * 95 / 100);

    TRY(subset_copy(comm, arena, subset_of_all(test, key), QUERIES, sample));
    const RowRange rows = sample->matrix.rows;
    sample->weights = ARENA_ARRAY(arena, float, rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(nearest_distances(comm, layout, &sample->matrix, &neighbours.matrix, distances));
    int64_t familiar = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        sample->weights[i] = distances[i] <= usual;
        familiar += distances[i] <= usual;
    }
    *share = (double)comm_sum_i64(comm, familiar) / (double)rows.total;
    return STATUS_OK;
}

double familiar_copied_rows(double train, double test) {
    return fmin(train, QUERIES + NEIGHBOURS) + fmin(test, QUERIES);
}
