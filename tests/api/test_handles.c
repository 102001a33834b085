// mmd_dist_run and its handles, and the callers that must be refused.
#include "base/random.h"
#include "comm/partition.h"
#include "mmd_dist/mmd_dist.h"
#include "store/json.h"
#include "support/parallel.h"
#include "table/arrow/abi.h"

#include <cblas.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#define ck_api(call) ck_assert_msg((call) == MMD_DIST_OK, "%s", mmd_dist_error_message())

enum { WIDTH = 3, N = 120, M = 80 };

// Column 2 is the sum of the others. In the test table, column 0 is often missing.
static double train_cells[N][WIDTH], test_cells[M][WIDTH];

static void fill_tables(void) {
    Random random = random_stream(random_key(0, "handles"), 0);
    for (int i = 0; i < N + M; i++) {
        double *row = i < N ? train_cells[i] : test_cells[i - N];
        row[0] = (float)random_normal(&random);
        row[1] = (float)(random_normal(&random) + (i < N ? 0 : 0.5));
        row[2] = row[0] + row[1];
        row[0] = i >= N && i % 3 == 0 ? NAN : row[0];
    }
}

// The first rank holds none unless it is alone, and the last holds most.
static RowRange uneven(Comm comm, int64_t total) {
    const int64_t first = comm.rank > 1 ? 10 : 0;
    return (RowRange){total, first, comm.rank == comm.size - 1 ? total - first : 10 * comm.rank};
}

typedef struct {
    MPI_Comm comm;
    RowRange rows;
    mmd_dist_table *train, *test;
    mmd_dist_options *options;
    mmd_dist_result *result;
} Fixture;

static void fixture_release(Fixture *fixture) {
    mmd_dist_result_destroy(&fixture->result);
    mmd_dist_options_destroy(&fixture->options);
    mmd_dist_table_destroy(&fixture->train);
    mmd_dist_table_destroy(&fixture->test);
}

// `settings` are names and values in turn, and end with NULL.
static Fixture prepare(Comm comm, const char *command, const char *const *settings) {
    fill_tables();
    Fixture made = {.comm = comm.mpi, .rows = uneven(comm, N)};
    const RowRange test = uneven(comm, M);
    ck_api(mmd_dist_table_from_array(MMD_DIST_FLOAT64, 2, (int64_t[]){made.rows.count, WIDTH},
                                     train_cells[made.rows.first], &made.train));
    ck_api(mmd_dist_table_from_array(MMD_DIST_FLOAT64, 2, (int64_t[]){test.count, WIDTH},
                                     test_cells[test.first], &made.test));
    ck_api(mmd_dist_options_create_for(command, &made.options));
    const bool has_pair = strcmp(command, "predict") != 0;
    if (has_pair) // the tables are too small and far apart for a good verdict
        ck_api(mmd_dist_options_set(made.options, "fail-on", "never"));
    ck_api(mmd_dist_options_set_table(made.options, has_pair ? "train" : "data", made.train));
    if (has_pair)
        ck_api(mmd_dist_options_set_table(made.options, "test", made.test));
    for (; *settings; settings += 2)
        ck_api(mmd_dist_options_set(made.options, settings[0], settings[1]));
    return made;
}

#define FIXTURE(name, comm, command, ...)                                                          \
    SCOPED(fixture_release)                                                                        \
    Fixture name = prepare(comm, command, (const char *[]){__VA_ARGS__, NULL})

static mmd_dist_status run(Fixture *fixture) {
    mmd_dist_result_destroy(&fixture->result);
    return mmd_dist_run(fixture->comm, fixture->options, &fixture->result);
}

static Comm self(void) {
    return comm_wrap(MPI_COMM_SELF);
}

static void expect_refusal(mmd_dist_status status, const char *words) {
    ck_assert_int_eq(status, MMD_DIST_BAD_INPUT);
    ck_assert_msg(strstr(mmd_dist_error_message(), words), "%s", mmd_dist_error_message());
}

START_TEST(a_run_gives_each_rank_its_own_rows_and_the_whole_summary) {
    FIXTURE(kmm, world(), "kmm", "method", "evfkmm", "keep-report", "true");
    double alone[N];
    ck_api(run(&kmm));
    ck_api(mmd_dist_kmm(MPI_COMM_SELF, kmm.options, WIDTH, *train_cells, N, *test_cells, M, alone));
    ck_assert_int_eq(mmd_dist_result_first_row(kmm.result), kmm.rows.first);
    ck_assert_int_eq(mmd_dist_result_rows(kmm.result), kmm.rows.count);
    ck_assert_mem_eq(mmd_dist_result_values(kmm.result), alone + kmm.rows.first,
                     kmm.rows.count * sizeof(double));
    SCOPED_JSON *summary = json_loads(mmd_dist_result_summary(kmm.result), 0, NULL);
    ck_assert_int_eq(json_integer_value(json_object_get(summary, "n_train")), N);
    ck_assert_ptr_nonnull(strstr(mmd_dist_result_report(kmm.result), "&lt;train&gt;"));
    ck_assert_ptr_null(mmd_dist_result_masks(kmm.result));
    ck_assert_ptr_null(mmd_dist_result_take_model(kmm.result));
}
END_TEST

START_TEST(a_model_predicts_alike_from_memory_from_its_file_and_from_its_bytes) {
    FIXTURE(train, world(), "train", "target", "2", "method", "baseline", "steps", "150", "hidden",
            "8");
    ck_api(run(&train));
    mmd_dist_model *models[3] = {mmd_dist_result_take_model(train.result)};
    const char *path = scratch_path("model.h5");
    if (world().rank == world().size - 1)
        ck_api(mmd_dist_model_save(models[0], path));
    MPI_Barrier(MPI_COMM_WORLD);
    int64_t size;
    const void *bytes = mmd_dist_model_bytes(models[0], &size);
    ck_api(mmd_dist_model_load(path, &models[1]));
    ck_api(mmd_dist_model_from_bytes(bytes, size, &models[2]));
    ck_assert_ptr_nonnull(strstr(mmd_dist_model_target(models[2]), "regression"));
    mmd_dist_model *cut = models[0];
    expect_refusal(mmd_dist_model_from_bytes(bytes, size / 2, &cut), "damaged");
    ck_assert_ptr_null(cut);

    FIXTURE(alone, self(), "predict", "model", path);
    ck_api(run(&alone));
    const double *expected = mmd_dist_result_values(alone.result);
    double error = 0;
    for (int i = 0; i < N; i++)
        error += square(expected[i] - train_cells[i][2]) / N;
    ck_assert_double_lt(error, 0.5); // of a variance of 2
    for (int m = 0; m < 3; m++) {
        FIXTURE(predict, world(), "predict", NULL);
        ck_api(mmd_dist_options_set_model(predict.options, models[m]));
        ck_api(run(&predict));
        mmd_dist_model_destroy(&models[m]);
        for (int64_t i = 0; i < predict.rows.count; i++)
            ck_assert_double_eq_tol(mmd_dist_result_values(predict.result)[i],
                                    expected[predict.rows.first + i], 1e-5);
    }
}
END_TEST

START_TEST(masks_hide_the_column_that_the_test_table_lacks) {
    enum { COPIES = 20 };
    FIXTURE(mask, world(), "mask", "masker", "random", "copies", "20");
    FIXTURE(alone, self(), "mask", "masker", "random", "copies", "20");
    ck_api(run(&mask));
    ck_api(run(&alone));
    const uint8_t *all = mmd_dist_result_masks(alone.result);
    ck_assert_int_eq(mmd_dist_result_width(mask.result), COPIES * WIDTH);
    ck_assert_mem_eq(mmd_dist_result_masks(mask.result), all + mask.rows.first * COPIES * WIDTH,
                     mask.rows.count * COPIES * WIDTH);
    double rates[WIDTH] = {0};
    for (int at = 0; at < N * COPIES * WIDTH; at++)
        rates[at % WIDTH] += all[at] / (double)(N * COPIES);
    ck_assert_double_eq_tol(rates[0], 1.0 / 3, 0.04);
    ck_assert_double_eq(rates[1] + rates[2], 0);
}
END_TEST

START_TEST(ranks_that_differ_in_an_option_are_all_refused) {
    static const char *const settings[][2] = {
        {"sigma", "2"},      {"seed", "7"},           {"method", "evfkmm"},
        {"ridge", "0.5"},    {"drop", "1"},           {"out", "other.csv"},
        {"dry-run", "true"}, {"keep-report", "true"}, {"test", "test.csv"}};
    const bool is_odd_one = world().rank == world().size - 1;
    double weights[N], biased;
    if (world().size == 1)
        return;
    for (int i = 0; i < LENGTH_OF(settings); i++) {
        FIXTURE(kmm, world(), "kmm", "fail-on", "poor");
        if (is_odd_one)
            ck_api(mmd_dist_options_set(kmm.options, settings[i][0], settings[i][1]));
        expect_refusal(run(&kmm), settings[i][0]);
        ck_assert_ptr_null(kmm.result);
        if (i < 3)
            expect_refusal(mmd_dist_kmm(MPI_COMM_WORLD, is_odd_one ? kmm.options : NULL, WIDTH,
                                        *train_cells, N, *test_cells, M, weights),
                           settings[i][0]);
    }
    FIXTURE(mixed, world(), is_odd_one ? "mmd" : "kmm", NULL);
    expect_refusal(run(&mixed), "same call");
    expect_refusal(is_odd_one ? mmd_dist_mmd(MPI_COMM_WORLD, NULL, WIDTH, *train_cells, N,
                                             *test_cells, M, NULL, &biased, NULL)
                              : mmd_dist_kmm(MPI_COMM_WORLD, NULL, WIDTH, *train_cells, N,
                                             *test_cells, M, weights),
                   "same call");
    FIXTURE(mmd, world(), "mmd", "sigma", is_odd_one ? "1.0" : "1");
    expect_refusal(mmd_dist_run(MPI_COMM_WORLD, mmd.options, is_odd_one ? NULL : &mmd.result),
                   "every rank");
    ck_api(run(&mmd));
}
END_TEST

START_TEST(an_intercommunicator_is_refused) {
    const int rank = world().rank;
    FIXTURE(kmm, world(), "kmm", NULL);
    expect_refusal(mmd_dist_run(MPI_COMM_NULL, kmm.options, &kmm.result), "MPI_COMM_NULL");
    if (world().size == 1)
        return;
    MPI_Comm group;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0, rank, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, rank == 0, 0, &kmm.comm);
    expect_refusal(run(&kmm), "intercommunicator");
    MPI_Comm_free(&kmm.comm);
    MPI_Comm_free(&group);
}
END_TEST

typedef struct {
    Fixture *fixture;
    int refusals, blas_threads;
} Intruder;

static void *intrude(void *context) {
    Intruder *intruder = context;
    intruder->refusals += run(intruder->fixture) == MMD_DIST_BAD_INPUT &&
                          strstr(mmd_dist_error_message(), "one at a time");
    return NULL;
}

static int intrude_twice(void *context, const char *phase, double fraction) {
    (void)phase, (void)fraction;
    Intruder *intruder = context;
    pthread_t thread;
    if (intruder->refusals == 0 && pthread_create(&thread, NULL, intrude, intruder) == 0) {
        pthread_join(thread, NULL);
        intrude(intruder);
    }
#ifdef OPENBLAS_VERSION
    intruder->blas_threads = openblas_get_num_threads();
#endif
    return 0;
}

START_TEST(a_second_call_is_refused_while_one_is_at_work) {
    FIXTURE(first, self(), "kmm", "solver", "ipm");
    FIXTURE(second, self(), "kmm", "solver", "ipm");
    Intruder intruder = {.fixture = &second, .blas_threads = 1};
    mmd_dist_options_set_callbacks(first.options, intrude_twice, NULL, &intruder);
#ifdef OPENBLAS_VERSION
    openblas_set_num_threads(2);
    const int callers_threads = openblas_get_num_threads();
#endif
    ck_api(run(&first));
#ifdef OPENBLAS_VERSION
    ck_assert_int_eq(openblas_get_num_threads(), callers_threads);
    openblas_set_num_threads(1);
#endif
    ck_assert_int_eq(intruder.refusals, 2);
    ck_assert_int_eq(intruder.blas_threads, 1);
    ck_api(run(&second));
}
END_TEST

static int stop_past_halfway(void *context, const char *phase, double fraction) {
    double *furthest = context;
    *furthest = strcmp(phase, "predict") == 0 ? fmax(*furthest, fraction) : *furthest;
    return *furthest > 0.5;
}

START_TEST(a_prediction_can_be_stopped) {
    enum { ROWS = 20000 };
    static const int8_t zeros[ROWS][WIDTH];
    FIXTURE(train, self(), "train", "target", "2", "method", "baseline", "steps", "1");
    FIXTURE(predict, world(), "predict", NULL);
    ck_api(run(&train));
    mmd_dist_model *model = mmd_dist_result_take_model(train.result);
    double furthest = 0;
    ck_api(mmd_dist_options_set_model(predict.options, model));
    mmd_dist_table_destroy(&predict.train);
    ck_api(mmd_dist_table_from_array(MMD_DIST_INT8, 2, (int64_t[]){ROWS, WIDTH}, zeros,
                                     &predict.train));
    ck_api(mmd_dist_options_set_table(predict.options, "data", predict.train));
    if (world().rank == 0)
        mmd_dist_options_set_callbacks(predict.options, stop_past_halfway, NULL, &furthest);
    ck_assert_int_eq(run(&predict), MMD_DIST_STOPPED);
    ck_assert_double_lt(furthest, 0.6);
    mmd_dist_model_destroy(&model);
}
END_TEST

START_TEST(bad_handles_and_values_get_a_status) {
    FIXTURE(train, self(), "train", NULL);
    mmd_dist_options *options;
    mmd_dist_table *table;
    mmd_dist_model *model;
    expect_refusal(mmd_dist_options_create_for("inspect", &options), "no command");
    expect_refusal(mmd_dist_options_set(train.options, "method", "evfkmm"), "baseline");
    expect_refusal(mmd_dist_options_set(train.options, "no-guard", "2"), "true or false");
    expect_refusal(mmd_dist_options_set_table(train.options, "steps", train.test), "a table");
    expect_refusal(mmd_dist_options_set_table(train.options, "weights", NULL), "a value");
    expect_refusal(run(&train), "--target");
    expect_refusal(mmd_dist_run(MPI_COMM_SELF, NULL, &train.result), "needs options");
    expect_refusal(mmd_dist_table_from_array(MMD_DIST_INT8, 5, (int64_t[5]){0}, NULL, &table),
                   "dimensions");
    expect_refusal(mmd_dist_table_from_array(MMD_DIST_INT8, 1, (int64_t[]){4}, NULL, &table),
                   "NULL");
    expect_refusal(mmd_dist_table_from_arrow(&(struct ArrowArrayStream){0}, &table),
                   "read already");
    expect_refusal(mmd_dist_model_load("absent.h5", &model), "cannot read");
    ck_assert(!options && !table && !model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_run_gives_each_rank_its_own_rows_and_the_whole_summary);
    tcase_add_test(tests, a_model_predicts_alike_from_memory_from_its_file_and_from_its_bytes);
    tcase_add_test(tests, masks_hide_the_column_that_the_test_table_lacks);
    tcase_add_test(tests, ranks_that_differ_in_an_option_are_all_refused);
    tcase_add_test(tests, an_intercommunicator_is_refused);
    tcase_add_test(tests, a_second_call_is_refused_while_one_is_at_work);
    tcase_add_test(tests, a_prediction_can_be_stopped);
    tcase_add_test(tests, bad_handles_and_values_get_a_status);
}
