#include "mmd/sweep.h"
#include "support/parallel.h"

enum { ROWS = 101 };

static void count_visits(void *context, int64_t first, int64_t count, double *visits) {
    for (int64_t i = first; i < first + count; i++)
        visits[((const RowRange *)context)->first + i]++;
}

static bool always_stop(void *context, const char *phase, double fraction) {
    (void)context, (void)phase;
    return fraction < 1;
}

START_TEST(each_row_is_added_once_whichever_ranks_take_a_slice) {
    double visits[ROWS] = {0};
    int64_t next_slice = 0;
    for (Status status = STATUS_STOPPED; status == STATUS_STOPPED;) {
        Job job = {.comm = next_slice % 2 ? comm_wrap(MPI_COMM_SELF) : world(),
                   .listener.progress = always_stop};
        RowRange rows = range_of_rank(job.comm, ROWS);
        const Sweep sweep = {.rows = rows,
                             .tile_rows = 3,
                             .flops_per_row = 2e9,
                             .span = 1,
                             .sum_count = ROWS,
                             .context = &rows,
                             .add = count_visits};
        status = sweep_run(&job, &sweep, &next_slice, visits);
    }
    ck_assert_int_eq(next_slice, 5);
    for (int i = 0; i < ROWS; i++)
        ck_assert_double_eq(visits[i], 1);
}
END_TEST

static bool count_steps(void *context, const char *phase, double fraction) {
    (void)phase, (void)fraction;
    ++*(int *)context;
    return false;
}

START_TEST(more_ranks_take_more_slices_in_a_step) {
    double visits[ROWS] = {0};
    int64_t next_slice = 0;
    int steps = 0;
    Job job = {.comm = world(), .listener = {.progress = count_steps, .context = &steps}};
    RowRange rows = range_of_rank(job.comm, ROWS);
    const Sweep sweep = {.rows = rows,
                         .tile_rows = 3,
                         .flops_per_row = 2e10,
                         .span = 1,
                         .sum_count = ROWS,
                         .context = &rows,
                         .add = count_visits};
    ck_assert_ok(sweep_run(&job, &sweep, &next_slice, visits));
    ck_assert_int_eq(steps, divide_up(next_slice, job.comm.size));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, more_ranks_take_more_slices_in_a_step);
    tcase_add_test(tests, each_row_is_added_once_whichever_ranks_take_a_slice);
}
