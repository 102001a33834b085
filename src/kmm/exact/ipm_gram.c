// The interior-point solver's Gram matrix.
#include "base/text.h"
#include "comm/memory.h"
#include "comm/rows.h"
#include "kmm/exact/ipm.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>

// An ample count of the solver's vectors, which every rank holds whole.
enum { WHOLE_VECTORS = 32 };

// The table's rows for one axis of the grid.
typedef struct {
    double *values, *squared_norms;
} AxisRows;

double ipm_bytes_needed(Comm comm, int64_t rows, int width) {
    if (rows > INT32_MAX / 2)
        return 2 * sizeof(double) * square((double)rows) / comm.size;
    const Grid grid = grid_plan(comm, (int)rows);
    const double matrices = 2.0 * sizeof(double) * (double)grid_cells(&grid);
    // While the first matrix is filled: both axes' rows as doubles, and one's as they arrive.
    const double arriving = 4.0 * width * fmax(grid.rows.count, grid.columns.count);
    const double filling = 8.0 * width * (grid.rows.count + grid.columns.count) + arriving +
                           fetch_bytes(comm, arriving);
    return matrices + sizeof(double) * WHOLE_VECTORS * (double)rows +
           fmax(filling - matrices / 2, grid_workspace_bytes(&grid));
}

static Status fetch_axis(Comm comm, const RowMatrix *train, Axis axis, Arena *arena,
                         AxisRows *rows) {
    const int64_t width = train->width, cells = width * axis.count;
    SCOPED_ARENA(scratch);
    int64_t *wanted = ARENA_ARRAY(&scratch, int64_t, axis.count);
    float *narrow = ARENA_ARRAY(&scratch, float, cells);
    *rows = (AxisRows){ARENA_ARRAY(arena, double, cells), ARENA_ARRAY(arena, double, axis.count)};
    TRY(comm_agree(comm, arenas_status(&scratch, arena)));
    for (int i = 0; i < axis.count; i++)
        wanted[i] = axis_global(axis, i);
    TRY(rows_fetch(comm, row_source_of(train), wanted, axis.count, narrow));
    for (int64_t i = 0; i < axis.count; i++)
        for (int64_t cell = i * width; cell < (i + 1) * width; cell++) {
            rows->values[cell] = narrow[cell];
            rows->squared_norms[i] +=
                cell < (i + 1) * width - train->coded_count ? square(narrow[cell]) : 0;
        }
    return STATUS_OK;
}

static double squared_distance(const double *x, const double *y, int64_t width) {
    double sum = 0;
    for (int64_t k = 0; k < width; k++)
        sum += square(x[k] - y[k]);
    return sum;
}

// Turns cells [first, end) of a column from dot products with row j of `y` into kernel values.
static void finish_column(const Bandwidths *bandwidths, int64_t width, AxisRows x, AxisRows y,
                          int j, int first, int end, double *cells) {
    const int64_t numbers = width - bandwidths->coded_count;
    double slopes[MAX_BANDWIDTHS], steepest = 0;
    for (int s = 0; s < bandwidths->count; s++) {
        slopes[s] = 1 / (2 * square(bandwidths->sigma[s]));
        steepest = fmax(steepest, slopes[s]);
    }
    for (int i = first; i < end; i++) {
        const double norms = x.squared_norms[i] + y.squared_norms[j];
        double distance = norms - 2 * cells[i];
        // Close rows that are far from the centre have lost their digits in that difference.
        if (norms > 100 * (distance + 1 / steepest) || distance < 0)
            distance = squared_distance(x.values + i * width, y.values + j * width, numbers);
        for (int64_t k = numbers; k < width; k++)
            distance += x.values[i * width + k] != y.values[j * width + k] ? 2 : 0;
        cells[i] = 0;
        // Values under e^-100 are left out, so that no product in the factor is denormal.
        for (int s = 0; s < bandwidths->count; s++)
            cells[i] += slopes[s] * distance < 100 ? exp(-slopes[s] * distance) : 0;
    }
}

static Status fill_gram(Job *job, const RowMatrix *train, const Bandwidths *bandwidths,
                        IpmSolver *solver) {
    const Grid *grid = &solver->grid;
    const int width = train->width, block = grid->columns.block, end = grid->rows.count;
    SCOPED_ARENA(scratch);
    AxisRows x, y;
    TRY(fetch_axis(job->comm, train, grid->rows, &scratch, &x));
    TRY(fetch_axis(job->comm, train, grid->columns, &scratch, &y));
    for (int start = 0; start < grid->columns.count; start += block) {
        const int count = (int)min_i64(block, grid->columns.count - start);
        const int first = axis_count_below(grid->rows, axis_global(grid->columns, start));
        double *cells = solver->gram + (int64_t)start * grid->stride;
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, end - first, count,
                    width - train->coded_count, 1, x.values + (int64_t)first * width, width,
                    y.values + (int64_t)start * width, width, 0, cells + first, grid->stride);
        for (int j = 0; j < count; j++)
            finish_column(bandwidths, width, x, y, start + j, first, end,
                          cells + (int64_t)j * grid->stride);
    }
    return STATUS_OK;
}

Status ipm_create(Job *job, const RowMatrix *train, const Bandwidths *bandwidths,
                  IpmSolver *solver) {
    TRY(comm_agree(job->comm, memory_reserve_blas()));
    const int64_t rows = train->rows.total;
    char what[96];
    snprintf(what, sizeof what, "--solver ipm on %s rows", text_count(rows).text);
    const Status fits =
        memory_check(job->comm, ipm_bytes_needed(job->comm, rows, train->width), what);
    if (fits != STATUS_OK)
        return FAIL("%s, or use --solver iterative, which stores no Gram matrix", error_message());
    Grid *grid = &solver->grid;
    TRY(grid_open(job->comm, (int)rows, grid));
    solver->peak = bandwidths->count;
    solver->gram = ARENA_ARRAY(&grid->arena, double, grid_cells(grid));
    solver->factor = ARENA_ARRAY(&grid->arena, double, grid_cells(grid));
    TRY(comm_agree(job->comm, arena_status(&grid->arena)));
    return fill_gram(job, train, bandwidths, solver);
}

void ipm_release(IpmSolver *solver) {
    grid_close(&solver->grid);
}
