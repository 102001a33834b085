#include "judge/compare/sample.h"

Status pair_narrow(Comm comm, const PairSample *wide, int rows, Arena *arena, PairSample *narrow) {
    TRY(priority_narrow(comm, &wide->train, rows, arena, &narrow->train));
    return priority_narrow(comm, &wide->test, rows, arena, &narrow->test);
}

static void copy_own_cells(const Frame *frame, const PrioritySample *sample, const int *columns,
                           int count, int64_t stride, float *cells) {
    enum { AHEAD = 16 };
    const RowRange own = frame->cells.rows;
    for (int i = 0; i < sample->count; i++) {
        if (!range_holds(own, sample->rows[i]))
            continue;
        const int64_t later = sample->rows[min_i64(i + AHEAD, sample->count - 1)];
        if (!frame->cells.value_spool && range_holds(own, later) && count > 0)
            __builtin_prefetch(matrix_rows(&frame->cells, later - own.first, 1) + *columns);
        const float *row = matrix_rows(&frame->cells, sample->rows[i] - own.first, 1);
        // Adding zero gives −0 the sign that a sum over several ranks would.
        for (int c = 0; c < count; c++)
            cells[c * stride + i] =
                known_cell(&frame->encoder->sources[columns[c]], row[columns[c]]) + 0.0F;
    }
}

void pair_gather_cells(Comm comm, const Frame *const frames[2], const PairSample *sample,
                       const int *columns, int count, float *cells) {
    const int64_t rows = pair_rows(sample);
    memset(cells, 0, count * rows * sizeof *cells);
    copy_own_cells(frames[0], &sample->train, columns, count, rows, cells);
    copy_own_cells(frames[1], &sample->test, columns, count, rows, cells + sample->train.count);
    comm_reduce_all(comm, cells, count * rows, MPI_FLOAT, MPI_SUM);
}
