#include "solve/cholesky.h"

#include "comm/grid.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

static void copy_lower_cells(const Grid *grid, double *whole, double *cells, bool to_cells) {
    for (int j = 0; j < grid->columns.count; j++) {
        const int column = axis_global(grid->columns, j);
        for (int i = axis_count_below(grid->rows, column); i < grid->rows.count; i++) {
            double *cell = &cells[i + (int64_t)j * grid->stride];
            double *entry = &whole[(int64_t)axis_global(grid->rows, i) * grid->order + column];
            *(to_cells ? cell : entry) = *(to_cells ? entry : cell);
        }
    }
}

static Status factor_on_all_ranks(Comm comm, int order, double *matrix, bool *is_definite) {
    SCOPED(grid_close) Grid grid = {0};
    TRY(grid_open(comm, order, &grid));
    double *cells = ARENA_ARRAY(&grid.arena, double, grid_cells(&grid));
    TRY(comm_agree(comm, arena_status(&grid.arena)));
    copy_lower_cells(&grid, matrix, cells, true);
    *is_definite = grid_factor(&grid, cells);
    memset(matrix, 0, (size_t)order * order * sizeof *matrix);
    copy_lower_cells(&grid, matrix, cells, false);
    comm_reduce_all(comm, matrix, (int64_t)order * order, MPI_DOUBLE, MPI_SUM);
    return STATUS_OK;
}

// A row-major lower triangle is a column-major upper one.
bool cholesky_factor_locally(int order, double *matrix) {
    return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', order, matrix, order) == 0;
}

static bool factor_on_rank_0(Comm comm, int order, double *matrix) {
    return !comm_any(comm, comm.rank == 0 && !cholesky_factor_locally(order, matrix));
}

Status cholesky_factor(Comm comm, int order, double *matrix, bool *is_definite) {
    if (comm.size > 1 && order >= CHOLESKY_MIN_DISTRIBUTED_ORDER)
        return factor_on_all_ranks(comm, order, matrix, is_definite);
    *is_definite = factor_on_rank_0(comm, order, matrix);
    for (int64_t i = 0; i < order; i++)
        memset(matrix + i * order + i + 1, 0, (order - i - 1) * sizeof *matrix);
    comm_broadcast(comm, matrix, (int64_t)order * order * (int64_t)sizeof *matrix, 0);
    return STATUS_OK;
}

Status cholesky_factor_damped(Comm comm, DampedMatrix matrix, bool *is_definite) {
    *is_definite = false;
    for (int i = 0; matrix.least_damping * pow(100, i) < 0.5 && !*is_definite; i++) {
        TRY(comm_agree(comm, matrix.fill(matrix.context, matrix.least_damping * pow(100, i))));
        if (matrix.is_on_rank_0)
            *is_definite = factor_on_rank_0(comm, matrix.order, matrix.values);
        else
            TRY(cholesky_factor(comm, matrix.order, matrix.values, is_definite));
    }
    return STATUS_OK;
}

bool cholesky_solve_system(int order, double *matrix, double *vector) {
    return LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', order, 1, matrix, order, vector, order) == 0;
}

void cholesky_solve(int order, const double *factor, double *vector) {
    for (int pass = 0; pass < 2; pass++)
        cblas_dtrsv(CblasRowMajor, CblasLower, pass == 0 ? CblasNoTrans : CblasTrans, CblasNonUnit,
                    order, factor, order, vector, 1);
}
