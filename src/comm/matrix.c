#include "comm/matrix.h"

#include "comm/rows.h"

void subtract_centre(RowMatrix *matrix, const float *centre) {
    for (int64_t i = 0; i < matrix->rows.count; i++)
        for (int column = 0; column < matrix->width; column++)
            matrix->values[i * matrix->width + column] -= centre[column];
}

double effective_rows(Comm comm, const RowMatrix *matrix) {
    ExactSum squares = {0};
    for (int64_t i = 0; i < matrix->rows.count; i++)
        exact_sum_add(&squares, square(row_weight(matrix, i)));
    comm_sum_exact(comm, &squares, 1);
    return (double)matrix->rows.total / exact_sum_value(&squares) * (double)matrix->rows.total;
}

void widen_to_columns(Comm comm, const RowMatrix *matrix, float *min, float *max) {
    const int width = matrix->width;
    for (int64_t i = 0; i < matrix->rows.count; i++) {
        const float *row = matrix->values + i * width;
#pragma omp simd
        for (int k = 0; k < width; k++) {
            min[k] = row[k] < min[k] ? row[k] : min[k];
            max[k] = row[k] > max[k] ? row[k] : max[k];
        }
    }
    comm_reduce_all(comm, min, width, MPI_FLOAT, MPI_MIN);
    comm_reduce_all(comm, max, width, MPI_FLOAT, MPI_MAX);
}

Status pooled_sample(Comm comm, const RowMatrix *train, const RowMatrix *test, RandomKey key,
                     int count, float *rows) {
    SCOPED_ARENA(scratch);
    int64_t *from_train = ARENA_ARRAY(&scratch, int64_t, count);
    int64_t *from_test = ARENA_ARRAY(&scratch, int64_t, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const Permutation order = permutation_make(key, train->rows.total + test->rows.total);
    int train_count = 0, test_count = 0;
    for (int i = 0; i < count; i++) {
        const int64_t row = permutation_at(&order, i);
        if (row < train->rows.total)
            from_train[train_count++] = row;
        else
            from_test[test_count++] = row - train->rows.total;
    }
    TRY(rows_gather(comm, row_source_of(train), from_train, train_count, rows));
    return rows_gather(comm, row_source_of(test), from_test, test_count,
                       rows + (int64_t)train_count * train->width);
}
