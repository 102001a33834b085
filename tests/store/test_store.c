#include "job/job.h"
#include "store/h5_writer.h"
#include "store/json.h"
#include "support/parallel.h"

#include <string.h>
#include <unistd.h>

static const FileFormat format = {"test", 2};

static Status write_file(const char *path, double value, bool commit) {
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    TRY(h5_writer_begin(world(), path, format, NULL, &writer));
    const RowRange own = range_of_rank(world(), 2);
    const double values[] = {value, value + 1};
    h5_put_rows(&writer, "group/values",
                (ArrayShape){.type = VALUE_DOUBLE, .rank = 1, .sizes = {2}}, own,
                values + own.first);
    return commit ? h5_writer_commit(&writer) : STATUS_OK;
}

START_TEST(an_abandoned_file_leaves_the_earlier_one) {
    const char *path = scratch_path("values.h5");
    ck_assert_ok(write_file(path, 10, true));
    ck_assert_ok(write_file(path, 20, false));
    MPI_Barrier(MPI_COMM_WORLD);
    ck_assert_int_ne(access(scratch_path(".values.h5.partial"), F_OK), 0);
    SCOPED(h5_reader_close) H5Reader reader = {0};
    double values[2] = {0};
    ck_assert_ok(h5_reader_open(path, format, &reader));
    ck_assert_ok(h5_get_array(&reader, "group/values",
                              (ArrayShape){.type = VALUE_DOUBLE, .rank = 1, .sizes = {2}}, values));
    ck_assert(values[0] == 10 && values[1] == 11);
    ck_assert_int_eq(h5_get_array(&reader, "group/values",
                                  (ArrayShape){.type = VALUE_DOUBLE, .rank = 1, .sizes = {1}},
                                  values),
                     STATUS_BAD_INPUT);
}
END_TEST

START_TEST(newer_and_foreign_files_are_refused) {
    const char *path = scratch_path("versions.h5");
    ck_assert_ok(write_file(path, 0, true));
    SCOPED(h5_reader_close) H5Reader older = {0};
    SCOPED(h5_reader_close) H5Reader other = {0};
    ck_assert_int_eq(h5_reader_open(path, (FileFormat){"test", 1}, &older), STATUS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error_message(), "upgrade"));
    ck_assert_int_eq(h5_reader_open(path, (FileFormat){"model", 2}, &other), STATUS_BAD_INPUT);
}
END_TEST

START_TEST(two_jobs_cannot_write_one_file) {
    SCOPED(output_discard) Output first = {0};
    SCOPED(output_discard) Output second = {0};
    ck_assert_ok(output_begin(world(), scratch_path("contested"), &first));
    ck_assert_int_eq(output_begin(world(), scratch_path("contested"), &second), STATUS_FAILED);
    ck_assert_ok(output_commit(&first));
}
END_TEST

static bool stop_half_way(void *context, const char *phase, double fraction) {
    (void)context, (void)phase;
    return fraction == 0.5 && world().rank == 0;
}

// Adds each step's number to each of 4 rows, in steps 1 to 10.
static Status count_up(Comm comm, const char *path, int seed, int *steps_run, double *sums) {
    Job job = {
        .comm = comm, .listener = {.progress = stop_half_way}, .seconds_between_saves = 1e18};
    SCOPED_JSON *identity = json_pack("{s:i}", "seed", seed);
    int64_t next = 0;
    Status status = checkpoint_open(comm, path, identity, NULL, &job.checkpoint);
    if (status == STATUS_OK)
        status = job_keep_count(&job, "next", &next);
    if (status == STATUS_OK)
        status = job_keep_rows(&job, "sums", VALUE_DOUBLE, 4, 1, sums);
    for (const RowRange own = range_of_rank(comm, 4); status == STATUS_OK && next < 10;
         ++*steps_run) {
        next++;
        for (int64_t i = 0; i < own.count; i++)
            sums[i] += (double)(next * (own.first + i));
        status = job_step(&job, (double)next / 10);
    }
    checkpoint_close(&job.checkpoint);
    return status;
}

START_TEST(a_checkpoint_resumes_on_another_rank_count) {
    const char *path = scratch_path("checkpoint.h5");
    double sums[4] = {0};
    int steps_run = 0;
    ck_assert_int_eq(count_up(world(), path, 1, &steps_run, sums), STATUS_STOPPED);
    ck_assert_int_eq(count_up(world(), path, 2, &steps_run, sums), STATUS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error_message(), "\"seed\" differs"));
    ck_assert_ok(count_up(comm_wrap(MPI_COMM_SELF), path, 1, &steps_run, sums));
    ck_assert_int_eq(steps_run, 10);
    ck_assert_double_eq(sums[3], 3 * 55);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_abandoned_file_leaves_the_earlier_one);
    tcase_add_test(tests, newer_and_foreign_files_are_refused);
    tcase_add_test(tests, two_jobs_cannot_write_one_file);
    tcase_add_test(tests, a_checkpoint_resumes_on_another_rank_count);
}
