#include "base/order.h"
#include "base/random.h"
#include "job/job.h"
#include "store/h5_writer.h"
#include "store/json.h"
#include "support/parallel.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static const FileFormat format = {"test", 2};

static Status write_file(const char *path, double value, bool commit) {
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    TRY(h5_writer_begin(world(), path, format, NULL, &writer));
    const RowRange own = range_of_rank(world(), 2);
    const double values[] = {value, value + 1};
    h5_put_rows(&writer, "group/values",
                (ArrayShape){.type = VALUE_DOUBLE, .rank = 1, .sizes = {2}}, own,
                values + own.first);
    return commit ? h5_writer_commit(&writer, NULL) : STATUS_OK;
}

static ssize_t read_file(const char *path, char *text, size_t size) {
    const int file = open(path, O_RDONLY);
    const ssize_t bytes = read(file, text, size);
    close(file);
    return bytes;
}

START_TEST(an_abandoned_file_leaves_the_earlier_one) {
    const char *path = scratch_path("values.h5");
    ck_assert_ok(write_file(path, 10, true));
    ck_assert_ok(write_file(path, 20, false));
    MPI_Barrier(MPI_COMM_WORLD);
    glob_t left;
    ck_assert_int_eq(glob(scratch_path(".values.h5*"), 0, NULL, &left), GLOB_NOMATCH);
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

START_TEST(of_two_jobs_that_write_one_file_the_later_wins_whole) {
    const char *path = scratch_path("contested");
    SCOPED(output_discard) Output first = {0};
    SCOPED(output_discard) Output second = {0};
    ck_assert_ok(output_begin(world(), path, &first));
    ck_assert_ok(output_check_writable(world(), path));
    ck_assert_ok(output_begin(world(), path, &second));
    output_write_at(&second, world().rank, "2", 1);
    output_write_at(&first, 2 * (int64_t)world().rank, "11", 2);
    ck_assert_ok(output_commit(&first, NULL));
    ck_assert_ok(output_commit(&second, NULL));
    char text[16] = "";
    ck_assert_int_eq(read_file(path, text, sizeof text), world().size);
    ck_assert_int_eq(strspn(text, "2"), world().size);
}
END_TEST

// Pieces of random lengths go to random ranks, which write them in a random order.
START_TEST(scattered_writes_arrive_with_the_checksum_of_the_whole) {
    enum { SIZE = 200000, PIECES = 60 };
    static unsigned char bytes[SIZE], found[SIZE];
    Random random = random_stream(random_key(_i, "pieces"), 0);
    for (int i = 0; i < SIZE; i++)
        bytes[i] = (unsigned char)random_word(&random);
    double cuts[PIECES + 1] = {0, SIZE};
    for (int i = 2; i <= PIECES; i++)
        cuts[i] = (double)(random_below(&random, SIZE / 1024) * 1024 + random_below(&random, 3));
    sort_values(cuts, PIECES + 1);
    const Permutation order = permutation_make(random_key(_i, "order"), PIECES);
    const ArrayShape shape = {.type = VALUE_UINT8, .rank = 1, .sizes = {SIZE}};
    const char *path = scratch_path("scattered.h5");
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    ck_assert_ok(h5_writer_begin(world(), path, format, NULL, &writer));
    H5Array *array = h5_reserve(&writer, "bytes", shape);
    for (int i = 0; i < PIECES; i++) {
        const int64_t piece = _i % 2 ? permutation_at(&order, i) : i, start = (int64_t)cuts[piece];
        if (random_below(&random, world().size) == world().rank)
            h5_write_part(&writer, array, start, bytes + start, (int64_t)cuts[piece + 1] - start);
    }
    ck_assert_ok(h5_writer_commit(&writer, NULL));
    SCOPED(h5_reader_close) H5Reader reader = {0};
    ck_assert_ok(h5_reader_share(world(), path, format, &reader));
    ck_assert_ok(h5_get_array(&reader, "bytes", shape, found));
    ck_assert_mem_eq(found, bytes, SIZE);
    ck_assert_ok(h5_verify(&reader, "bytes", (uint32_t)crc32(0, bytes, SIZE)));
    ck_assert_int_eq(h5_verify(&reader, "bytes", (uint32_t)crc32(0, bytes, SIZE - 1)),
                     STATUS_BAD_INPUT);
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

// Three states in turn: "first", then "second/a" and "second/b" of this version, then "third".
static bool keep_states(const char *path, json_t *identity, int version, int64_t b_count,
                        int64_t values[5]) {
    Job job = {.comm = world()};
    ck_assert_ok(checkpoint_open(job.comm, path, identity, NULL, &job.checkpoint));
    const bool is_new = !job.checkpoint.is_resuming;
    ck_assert_ok(job_keep_count(&job, "first", &values[0]));
    job_begin_state(&job, version);
    ck_assert_ok(job_keep_count(&job, "second/a", &values[1]));
    ck_assert_ok(job_keep(&job, "second/b", VALUE_INT64, b_count, &values[2]));
    job_phase(&job, "third");
    ck_assert_ok(job_keep_count(&job, "third", &values[4]));
    if (is_new)
        ck_assert_ok(job_step(&job, 1));
    checkpoint_close(&job.checkpoint);
    return is_new;
}

START_TEST(a_state_of_another_version_or_shape_starts_fresh_with_those_after_it) {
    const char *path = scratch_path("states.h5");
    SCOPED_JSON *identity = json_object();
    ck_assert(keep_states(path, identity, 2, 2, (int64_t[]){1, 2, 3, 4, 5}));
    const struct {
        int version, b_count;
        int64_t expected[5];
    } cases[] = {{2, 2, {1, 2, 3, 4, 5}}, {3, 2, {1, 9, 9, 9, 9}}, {2, 1, {1, 9, 9, 9, 9}}};
    for (int i = 0; i < LENGTH_OF(cases); i++) {
        int64_t values[5] = {9, 9, 9, 9, 9};
        ck_assert(!keep_states(path, identity, cases[i].version, cases[i].b_count, values));
        ck_assert(memcmp(values, cases[i].expected, sizeof values) == 0);
    }
    ck_assert(!checkpoint_is_of_0_1(world(), path));
}
END_TEST

static Status compare_with_0_1(const char *saved_text, const char *now_text, MethodChange *change) {
    SCOPED_JSON *saved = json_loads(saved_text, 0, NULL);
    SCOPED_JSON *now = json_loads(now_text, 0, NULL);
    return identity_require_same_in_0_1("old.h5", saved, true, now, change);
}

START_TEST(an_old_identity_is_compared_as_its_release_would_have_written_it) {
    const char *now = "{\"data\": \"new\", \"more\": \"new\", \"masker\": \"pattern\", "
                      "\"" IDENTITY_IN_0_1 "\": {\"data\": \"old\", \"more\": null}}";
    MethodChange change;
    ck_assert_ok(compare_with_0_1("{\"data\": \"old\", \"masker\": \"pattern\"}", now, &change));
    ck_assert_int_eq(change, SAME_METHOD);
    ck_assert_ok(compare_with_0_1("{\"data\": \"old\", \"masker\": \"learned\"}", now, &change));
    ck_assert_int_eq(change, WAS_LEARNED_MASKER);
    ck_assert_int_eq(compare_with_0_1("{\"data\": \"new\", \"masker\": \"pattern\"}", now, &change),
                     STATUS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error_message(), "its \"data\" differs"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_abandoned_file_leaves_the_earlier_one);
    tcase_add_test(tests, newer_and_foreign_files_are_refused);
    tcase_add_test(tests, of_two_jobs_that_write_one_file_the_later_wins_whole);
    tcase_add_loop_test(tests, scattered_writes_arrive_with_the_checksum_of_the_whole, 0, 4);
    tcase_add_test(tests, a_checkpoint_resumes_on_another_rank_count);
    tcase_add_test(tests, a_state_of_another_version_or_shape_starts_fresh_with_those_after_it);
    tcase_add_test(tests, an_old_identity_is_compared_as_its_release_would_have_written_it);
}
