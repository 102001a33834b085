#include "base/random.h"
#include "comm/grid.h"
#include "solve/cholesky.h"
#include "support/parallel.h"

#include <math.h>

static const int orders[] = {1, 2, 9, 70, CHOLESKY_MIN_DISTRIBUTED_ORDER + 5};

// BLACS starts its sends with MPI_Isend, and looks for their end with MPI_Testall. Making them
// synchronous keeps them open until received, as a long message or a slow peer would.
static int sends_started, sends_ended;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request) {
    sends_started++;
    return PMPI_Issend(data, count, type, to, tag, comm, request);
}

int MPI_Testall(int count, MPI_Request requests[], int *are_done, MPI_Status statuses[]) {
    int open = 0;
    for (int i = 0; i < count; i++)
        open += requests[i] != MPI_REQUEST_NULL;
    const int result = PMPI_Testall(count, requests, are_done, statuses);
    sends_ended += *are_done ? open : 0;
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The Laplace kernel on a line, which is positive definite.
static double entry(int i, int j) {
    return exp(-fabs(sqrt(i) - sqrt(j))) + (i == j) * 0.5;
}

static void make_system(int order, double *solution, double *product) {
    Random random = random_stream(random_key(0, "grid"), order);
    for (int i = 0; i < order; i++)
        solution[i] = random_normal(&random);
    for (int i = 0; i < order; i++)
        for (int j = 0; j < order; j++)
            product[i] += entry(i, j) * solution[j];
}

static double largest_gap(const double *a, const double *b, int count) {
    double gap = 0;
    for (int i = 0; i < count; i++)
        gap = fabs(a[i] - b[i]) <= gap ? gap : fabs(a[i] - b[i]);
    return gap;
}

START_TEST(a_distributed_matrix_multiplies_and_solves) {
    const int order = orders[_i];
    SCOPED(grid_close) Grid grid = {0};
    ck_assert_ok(grid_open(world(), order, &grid));
    double *cells = ARENA_ARRAY(&grid.arena, double, grid_cells(&grid));
    double *solution = ARENA_ARRAY(&grid.arena, double, 3 * order);
    double *expected = solution + order, *found = expected + order;
    make_system(order, solution, expected);
    for (int j = 0; j < grid.columns.count; j++)
        for (int i = 0; i < grid.rows.count; i++) {
            const int row = axis_global(grid.rows, i), column = axis_global(grid.columns, j);
            cells[i + j * grid.stride] = row >= column ? entry(row, column) : 1e9;
        }
    grid_multiply(&grid, cells, solution, found);
    ck_assert_double_le(largest_gap(found, expected, order), 1e-11);
    ck_assert(grid_factor(&grid, cells));
    grid_solve(&grid, cells, found);
    ck_assert_double_le(largest_gap(found, solution, order), 1e-10);
    grid_close(&grid);
    ck_assert(!comm_any(world(), sends_ended != sends_started));
    ck_assert(order < 70 || world().size == 1 || comm_any(world(), sends_started > 0));
}

START_TEST(a_whole_matrix_is_factored_or_found_indefinite) {
    const int order = orders[_i];
    SCOPED_ARENA(arena);
    double *matrix = ARENA_ARRAY(&arena, double, (order * order));
    double *solution = ARENA_ARRAY(&arena, double, 2 * order), *found = solution + order;
    make_system(order, solution, found);
    for (int cell = 0; cell < order * order; cell++)
        matrix[cell] = cell / order >= cell % order ? entry(cell / order, cell % order) : 1e9;
    bool is_definite = false;
    ck_assert_ok(cholesky_factor(world(), order, matrix, &is_definite));
    ck_assert(is_definite && (order == 1 || matrix[order - 1] == 0));
    cholesky_solve(order, matrix, found);
    ck_assert_double_le(largest_gap(found, solution, order), 1e-10);
    matrix[order * order - 1] = -1;
    ck_assert_ok(cholesky_factor(world(), order, matrix, &is_definite));
    ck_assert(!is_definite);
    ck_assert(!comm_any(world(), sends_ended != sends_started));
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_distributed_matrix_multiplies_and_solves, 0, LENGTH_OF(orders));
    tcase_add_loop_test(tests, a_whole_matrix_is_factored_or_found_indefinite, 0,
                        LENGTH_OF(orders));
}
