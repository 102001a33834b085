#include "comm/grid.h"

#include "comm/scalapack.h"

#include <lapacke.h>
#include <string.h>

enum { SMALLEST_BLOCK = 8, LARGEST_BLOCK = 128 };

// Fortran takes everything by address, and counts from 1.
static const int one = 1;

typedef struct {
    int fields[9];
} Descriptor;

static Descriptor describe(const Grid *grid, int columns) {
    const int dense = 1, block = grid->rows.block;
    return (Descriptor){
        {dense, grid->context, grid->order, columns, block, block, 0, 0, grid->stride}};
}

static Axis axis_make(int order, int block, int parts, int part) {
    Axis axis = {.block = block, .parts = parts, .part = part};
    axis.count = axis_count_below(axis, order);
    return axis;
}

Grid grid_plan(Comm comm, int order) {
    // As nearly square as the number of ranks allows; a prime gives one column.
    int columns = 1;
    for (int divisor = 2; divisor * divisor <= comm.size; divisor++)
        if (comm.size % divisor == 0)
            columns = divisor;
    const int rows = comm.size / columns;
    // Several blocks a rank keep the load even as the factorisation shrinks.
    const int block = (int)min_i64(round_up(order / (4 * rows) + 1, SMALLEST_BLOCK), LARGEST_BLOCK);
    Grid grid = {.comm = comm,
                 .order = order,
                 .rows = axis_make(order, block, rows, comm.rank / columns),
                 .columns = axis_make(order, block, columns, comm.rank % columns)};
    grid.stride = (int)max_i64(grid.rows.count, 1);
    return grid;
}

double grid_workspace_bytes(const Grid *grid) {
    return 4.0 * sizeof(double) * grid->order * grid->rows.block;
}

Status grid_open(Comm comm, int order, Grid *grid) {
    *grid = grid_plan(comm, order);
    for (int i = 0; i < LENGTH_OF(grid->pieces); i++)
        grid->pieces[i] = ARENA_ARRAY(&grid->arena, double, grid->stride);
    // ScaLAPACK finds a cell with a 32-bit offset.
    TRY(comm_agree(comm, grid_cells(grid) > INT32_MAX
                             ? FAIL("a matrix of order %d gives a rank more than the 2^31 cells "
                                    "that ScaLAPACK can address; use more ranks",
                                    order)
                             : arena_status(&grid->arena)));
    grid->context = grid->handle = Csys2blacs_handle(comm.mpi);
    Cblacs_gridinit(&grid->context, "Row-major", grid->rows.parts, grid->columns.parts);
    grid->is_open = true;
    return STATUS_OK;
}

void grid_close(Grid *grid) {
    if (grid->is_open) {
        // BLACS leaves its last sends open, and each would keep a communicator alive.
        Cblacs_freebuff(grid->context, true);
        Cblacs_gridexit(grid->context);
        Cfree_blacs_system_handle(grid->handle);
    }
    arena_release(&grid->arena);
    *grid = (Grid){0};
}

bool grid_factor(const Grid *grid, double *matrix) {
    // A lone rank's blocks are the whole matrix, which LAPACK factors sooner.
    if (grid->comm.size == 1)
        return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', grid->order, matrix, grid->stride) == 0;
    int info = 0;
    pdpotrf_("L", &grid->order, matrix, &one, &one, describe(grid, grid->order).fields, &info, 1);
    return !comm_any(grid->comm, info != 0);
}

static void deal_vector(const Grid *grid, const double *vector, double *piece) {
    for (int i = 0; i < grid->rows.count; i++)
        piece[i] = vector[axis_global(grid->rows, i)];
}

// A distributed vector lives in the grid's first column.
static void collect_vector(const Grid *grid, const double *piece, double *vector) {
    memset(vector, 0, grid->order * sizeof *vector);
    for (int i = 0; i < grid->rows.count && grid->columns.part == 0; i++)
        vector[axis_global(grid->rows, i)] = piece[i];
    comm_reduce_all(grid->comm, vector, grid->order, MPI_DOUBLE, MPI_SUM);
}

void grid_solve(const Grid *grid, const double *factor, double *vector) {
    const Descriptor square = describe(grid, grid->order), column = describe(grid, 1);
    deal_vector(grid, vector, grid->pieces[0]);
    for (int pass = 0; pass < 2; pass++)
        pdtrsv_("L", pass == 0 ? "N" : "T", "N", &grid->order, factor, &one, &one, square.fields,
                grid->pieces[0], &one, &one, column.fields, &one);
    collect_vector(grid, grid->pieces[0], vector);
}

void grid_multiply(const Grid *grid, const double *matrix, const double *vector, double *product) {
    const Descriptor square = describe(grid, grid->order), column = describe(grid, 1);
    deal_vector(grid, vector, grid->pieces[0]);
    pdsymv_("L", &grid->order, &(double){1}, matrix, &one, &one, square.fields, grid->pieces[0],
            &one, &one, column.fields, &one, &(double){0}, grid->pieces[1], &one, &one,
            column.fields, &one);
    collect_vector(grid, grid->pieces[1], product);
}
