#include "comm/matrix.h"

static SpoolShape shape_of(const RowMatrix *matrix, int width) {
    return (SpoolShape){.rows = matrix->rows.count,
                        .row_bytes = width * (int64_t)sizeof(float),
                        .max_count = MATRIX_MAX_ROWS};
}

void matrix_allocate(SpoolFile *file, Arena *arena, RowMatrix *matrix) {
    if (file)
        matrix->value_spool = spool_create(file, arena, shape_of(matrix, matrix->width));
    else
        matrix->values = arena_alloc(arena, matrix->rows.count, matrix->width * sizeof(float));
}

double matrix_bytes(const RowMatrix *matrix, bool is_spooled) {
    return is_spooled ? spool_bytes(shape_of(matrix, matrix->width))
                      : 4.0 * (double)matrix->rows.count * matrix->width;
}

RowMatrix matrix_view(const RowMatrix *source, int width, RowMap *map, const void *context,
                      Arena *arena) {
    const SpoolSource rows = {.data = source->values,
                              .spool = source->value_spool,
                              .row_bytes = source->width * (int64_t)sizeof(float),
                              .map = map,
                              .context = context};
    return (RowMatrix){.rows = source->rows,
                       .width = width,
                       .weights = source->weights,
                       .counted_rows = source->counted_rows,
                       .clusters = source->clusters,
                       .cluster_size = source->cluster_size,
                       .design_effect = source->design_effect,
                       .value_spool = spool_view(arena, shape_of(source, width), rows)};
}

double weights_normalise(Comm comm, RowRange rows, double *weights) {
    // Lighter rows change no sum, and the solvers divide by a weight.
    const double negligible = 1e-15;
    const int exponent = ilogb(comm_largest(comm, weights, rows.count));
    ExactSum sum = {0};
    for (int64_t i = 0; i < rows.count; i++)
        exact_sum_add(&sum, weights[i] = scalbn(weights[i], -exponent));
    comm_sum_exact(comm, &sum, 1);
    const double total = exact_sum_value(&sum), mean = total / (double)rows.total;
    for (int64_t i = 0; i < rows.count; i++)
        weights[i] = weights[i] > negligible * mean ? weights[i] / mean : 0;
    return scalbn(total, exponent);
}

void widen_to_columns(Comm comm, const RowMatrix *matrix, float *min, float *max) {
    const int width = matrix->width;
    for (int64_t i = 0; i < matrix->rows.count; i++) {
        const float *row = matrix_rows(matrix, i, 1);
#pragma omp simd
        for (int k = 0; k < width; k++) {
            min[k] = row[k] < min[k] ? row[k] : min[k];
            max[k] = row[k] > max[k] ? row[k] : max[k];
        }
    }
    comm_reduce_all(comm, min, width, MPI_FLOAT, MPI_MIN);
    comm_reduce_all(comm, max, width, MPI_FLOAT, MPI_MAX);
}
