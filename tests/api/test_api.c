#include "mmd_dist/mmd_dist.h"
#include "support/parallel.h"
#include "support/reference.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 2, N = 90, M = 60 };

typedef struct {
    double x[N * WIDTH], y[M * WIDTH];
    int64_t first, count; // the first rank holds no training rows unless it is alone
    int64_t test_count;   // the first rank holds them all
} Tables;

static Tables make_tables(void) {
    Tables t = {.count = N, .test_count = world().rank == 0 ? M : 0};
    Random random = random_stream(random_key(0, "api"), 0);
    for (int i = 0; i < N * WIDTH; i++)
        t.x[i] = (float)random_normal(&random);
    for (int i = 0; i < M * WIDTH; i++)
        t.y[i] = (float)(0.7 + random_normal(&random));
    if (world().size > 1) {
        t.first = world().rank <= 1 ? 0 : 10;
        t.count = world().rank == 1 ? 10 : world().rank == 2 ? N - 10 : 0;
    }
    return t;
}

static double mean_kernel(const double *a, const double *wa, int n, const double *b,
                          const double *wb, int m) {
    double sum = 0, weight = 0;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < m; j++) {
            const double w = (wa ? wa[i] : 1) * (wb ? wb[j] : 1);
            sum +=
                w * exp(-(square(a[2 * i] - b[2 * j]) + square(a[2 * i + 1] - b[2 * j + 1])) / 2);
            weight += w;
        }
    }
    return sum / weight;
}

START_TEST(any_layout_gives_the_weights_and_mmd_of_one_process) {
    const Tables t = make_tables();
    mmd_dist_options *options = NULL;
    ck_assert_int_eq(mmd_dist_options_create(&options), MMD_DIST_OK);
    ck_assert_int_eq(mmd_dist_options_set(options, "sigma", "1"), MMD_DIST_OK);
    ck_assert_int_eq(mmd_dist_options_set(options, "scale", "none"), MMD_DIST_OK);
    ck_assert_int_eq(mmd_dist_options_set(options, "method", "evfkmm"), MMD_DIST_OK);
    double alone[N], own[N], before = 0, after = 0;
    const double *x = t.x + t.first * WIDTH;
    ck_assert_int_eq(mmd_dist_kmm(MPI_COMM_SELF, options, WIDTH, t.x, N, t.y, M, alone),
                     MMD_DIST_OK);
    ck_assert_int_eq(
        mmd_dist_kmm(MPI_COMM_WORLD, options, WIDTH, x, t.count, t.y, t.test_count, own),
        MMD_DIST_OK);
    ck_assert_mem_eq(own, alone + t.first, t.count * sizeof(double));

    ck_assert_int_eq(mmd_dist_mmd(MPI_COMM_WORLD, options, WIDTH, x, t.count, t.y, t.test_count,
                                  NULL, &before, NULL),
                     MMD_DIST_OK);
    ck_assert_int_eq(mmd_dist_mmd(MPI_COMM_WORLD, options, WIDTH, x, t.count, t.y, t.test_count,
                                  t.count ? own : NULL, &after, NULL),
                     MMD_DIST_OK);
    const double expected = mean_kernel(t.x, alone, N, t.x, alone, N) +
                            mean_kernel(t.y, NULL, M, t.y, NULL, M) -
                            2 * mean_kernel(t.x, alone, N, t.y, NULL, M);
    ck_assert_double_eq_tol(after, expected, 1e-6);
    ck_assert_double_lt(after, before / 5);
    mmd_dist_options_destroy(&options);
    ck_assert_ptr_null(options);
}
END_TEST

static int stop_on_last_rank(void *context, const char *phase, double fraction) {
    (void)context, (void)phase, (void)fraction;
    return world().rank == world().size - 1;
}

static void count_warning(void *context, const char *message) {
    *(int *)context += strstr(message, "identity") != NULL;
}

START_TEST(all_ranks_hear_of_a_mistake_or_a_stop) {
    Tables t = make_tables();
    double weights[N];
    mmd_dist_options *options = NULL;
    ck_assert_int_eq(mmd_dist_options_create(&options), MMD_DIST_OK);
    ck_assert_int_eq(mmd_dist_options_set(options, "rigde", "1"), MMD_DIST_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(mmd_dist_error_message(), "did you mean ridge"));
    ck_assert_int_eq(mmd_dist_options_set(options, "bound", "-1"), MMD_DIST_BAD_INPUT);

    int warnings = 0;
    ck_assert_int_eq(mmd_dist_options_set(options, "sigma", "1e-6"), MMD_DIST_OK);
    mmd_dist_options_set_callbacks(options, stop_on_last_rank, count_warning, &warnings);
    ck_assert_int_eq(mmd_dist_kmm(MPI_COMM_WORLD, options, WIDTH, t.x + t.first * WIDTH, t.count,
                                  t.y, t.test_count, weights),
                     MMD_DIST_STOPPED);
    ck_assert_int_eq(warnings, 1);
    ck_assert_int_eq(mmd_dist_options_set(options, "by", "0"), MMD_DIST_OK);
    ck_assert_int_eq(mmd_dist_kmm(MPI_COMM_WORLD, options, WIDTH, t.x + t.first * WIDTH, t.count,
                                  t.y, t.test_count, weights),
                     MMD_DIST_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(mmd_dist_error_message(), "two weights"));
    mmd_dist_options_destroy(&options);

    ck_assert_int_eq(mmd_dist_kmm(MPI_COMM_WORLD, NULL, WIDTH, t.x, N, NULL, t.test_count, weights),
                     MMD_DIST_BAD_INPUT);
    t.y[7] = INFINITY;
    ck_assert_int_eq(mmd_dist_kmm(MPI_COMM_WORLD, NULL, WIDTH, t.x, N, t.y, t.test_count, weights),
                     MMD_DIST_BAD_INPUT);
}
END_TEST

static void note_support(void *context, const char *message) {
    *(bool *)context |= strstr(message, "outside the training support") != NULL;
}

START_TEST(the_callback_hears_when_weights_cannot_help) {
    Tables t = make_tables();
    for (int i = 0; i < M * WIDTH; i++)
        t.y[i] += 20;
    double weights[N];
    bool was_warned = false;
    mmd_dist_options *options = NULL;
    ck_assert_int_eq(mmd_dist_options_create(&options), MMD_DIST_OK);
    mmd_dist_options_set_callbacks(options, NULL, note_support, &was_warned);
    ck_assert_int_eq(mmd_dist_kmm(MPI_COMM_SELF, options, WIDTH, t.x, N, t.y, M, weights),
                     MMD_DIST_BAD_VERDICT);
    ck_assert(was_warned);
    mmd_dist_options_destroy(&options);
}
END_TEST

START_TEST(a_poor_verdict_rejects_the_weights_after_storing_them) {
    Tables t = make_tables();
    double plain[N], judged[N] = {0};
    mmd_dist_options *options = NULL;
    ck_assert_int_eq(mmd_dist_options_create(&options), MMD_DIST_OK);
    ck_assert_int_eq(mmd_dist_options_set(options, "fail-on", "never"), MMD_DIST_OK);
    const double *x = t.x + t.first * WIDTH;
    ck_assert_int_eq(mmd_dist_kmm(MPI_COMM_WORLD, NULL, WIDTH, x, t.count, x, t.count, judged),
                     MMD_DIST_OK);
    for (int i = 0; i < M * WIDTH; i++)
        t.y[i] += 3;
    ck_assert_int_eq(
        mmd_dist_kmm(MPI_COMM_WORLD, options, WIDTH, x, t.count, t.y, t.test_count, plain),
        MMD_DIST_OK);
    ck_assert_int_eq(
        mmd_dist_kmm(MPI_COMM_WORLD, NULL, WIDTH, x, t.count, t.y, t.test_count, judged),
        MMD_DIST_BAD_VERDICT);
    ck_assert_ptr_nonnull(strstr(mmd_dist_error_message(), "the verdict is poor"));
    ck_assert_mem_eq(judged, plain, t.count * sizeof(double));
    mmd_dist_options_destroy(&options);
}
END_TEST

// The scratch file has no name, so it is found among this process's open files.
static void empty_scratch_file(void) {
    DIR *files = opendir("/proc/self/fd");
    ck_assert_ptr_nonnull(files);
    for (const struct dirent *entry; (entry = readdir(files));) {
        char path[4096] = "";
        if (readlinkat(dirfd(files), entry->d_name, path, sizeof path - 1) > 0 &&
            strstr(path, "/.mmd_dist-"))
            ck_assert_int_eq(ftruncate((int)strtol(entry->d_name, NULL, 10), 0), 0);
    }
    closedir(files);
}

static int lose_rows_at_zero(void *steps_left, const char *phase, double fraction) {
    (void)phase, (void)fraction;
    if (--*(int *)steps_left == 0 && world().rank == world().size - 1)
        empty_scratch_file();
    return 0;
}

static void note_nothing(void *context, const char *message) {
    (void)context, (void)message;
}

// The solver checks the scratch file at each of its steps, so the rows are lost after the last.
START_TEST(rows_lost_from_the_scratch_file_fail_the_call_on_all_ranks) {
    enum { ROWS = 40000 };
    static double x[ROWS * WIDTH], weights[ROWS];
    const Tables t = make_tables();
    Random random = random_stream(random_key(0, "streamed"), world().rank);
    for (int i = 0; i < ROWS * WIDTH; i++)
        x[i] = random_normal(&random);
    mmd_dist_options *options = NULL;
    ck_assert_int_eq(mmd_dist_options_create(&options), MMD_DIST_OK);
    ck_assert_int_eq(mmd_dist_options_set(options, "memory", "8G"), MMD_DIST_OK);
    ck_assert_int_eq(mmd_dist_options_set(options, "scratch", scratch_path(".")), MMD_DIST_OK);
    int steps_left = 0;
    mmd_dist_options_set_callbacks(options, lose_rows_at_zero, note_nothing, &steps_left);
    ck_assert_int_eq(
        mmd_dist_kmm(MPI_COMM_WORLD, options, WIDTH, x, ROWS, t.y, t.test_count, weights),
        MMD_DIST_OK);
    steps_left = -steps_left;
    ck_assert_int_eq(
        mmd_dist_kmm(MPI_COMM_WORLD, options, WIDTH, x, ROWS, t.y, t.test_count, weights),
        MMD_DIST_FAILED);
    ck_assert_ptr_nonnull(strstr(mmd_dist_error_message(), "scratch"));
    mmd_dist_options_destroy(&options);
}
END_TEST

START_TEST(mmd_refuses_weights_that_are_negative_or_all_zero_or_absent) {
    const Tables t = make_tables();
    double weights[N] = {0};
    for (int attempt = 0; attempt < 2; attempt++) {
        ck_assert_int_eq(
            mmd_dist_mmd(MPI_COMM_WORLD, NULL, WIDTH, t.x, N, t.y, M, weights, NULL, NULL),
            MMD_DIST_BAD_INPUT);
        weights[0] = 2, weights[1] = -1;
    }
    weights[1] = 1;
    ck_assert_int_eq(mmd_dist_mmd(MPI_COMM_WORLD, NULL, WIDTH, t.x, N, t.y, M,
                                  world().rank == 0 ? weights : NULL, NULL, NULL),
                     world().size > 1 ? MMD_DIST_BAD_INPUT : MMD_DIST_OK);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, any_layout_gives_the_weights_and_mmd_of_one_process);
    tcase_add_test(tests, the_callback_hears_when_weights_cannot_help);
    tcase_add_test(tests, all_ranks_hear_of_a_mistake_or_a_stop);
    tcase_add_test(tests, a_poor_verdict_rejects_the_weights_after_storing_them);
    tcase_add_test(tests, rows_lost_from_the_scratch_file_fail_the_call_on_all_ranks);
    tcase_add_test(tests, mmd_refuses_weights_that_are_negative_or_all_zero_or_absent);
}
