#include "mmd/approximate.h"
#include "mmd/permutation.h"
#include "support/tables.h"

#include <string.h>

typedef struct {
    int n, m, width;
    float *pooled;
    RowMatrix train, test;
    TablePair tables;
} Case;

static void make_case(Arena *arena, Random *random, int n, int m, double shift, Case *made) {
    const int width = 1 + (int)random_below(random, 6);
    float *pooled = normal_values(arena, random, (int64_t)(n + m) * width, 0);
    for (int i = n * width; i < (n + m) * width; i++)
        pooled[i] += (float)shift;
    *made = (Case){.n = n,
                   .m = m,
                   .width = width,
                   .pooled = pooled,
                   .train = own_rows_of(pooled, n, width),
                   .test = own_rows_of(pooled + n * width, m, width)};
    made->tables =
        (TablePair){&made->train, &made->test, {.count = 1 + n % 2, .sigma = {1.5, 4}}, NULL};
}

// cᵀKc, and the same with each table's own pairs averaged without the diagonal.
static MmdEstimate reference(const Case *c, const double *contrast) {
    double left_out[2] = {0};
    for (int i = 0; i < c->n + c->m; i++)
        left_out[i >= c->n] += square(contrast[i]);
    MmdEstimate sum = {0};
    for (int i = 0; i < c->n + c->m; i++)
        for (int j = 0; j <= i; j++) {
            const double term = (i == j ? 1 : 2) * contrast[i] * contrast[j] *
                                reference_kernel(&c->tables.bandwidths, c->pooled + i * c->width,
                                                 c->pooled + j * c->width, c->width);
            const bool is_across = (i >= c->n) != (j >= c->n);
            sum.biased += term;
            sum.unbiased += is_across ? term : i == j ? 0 : term / (1 - left_out[i >= c->n]);
        }
    return sum;
}

static const int sizes[][2] = {{2, 2}, {2, 301}, {129, 3}, {128, 256}, {391, 260}};

START_TEST(the_statistic_matches_float64) {
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "statistic"), _i);
    Case c;
    make_case(&arena, &random, sizes[_i / 2][0], sizes[_i / 2][1], 0.3, &c);
    double *weights = ARENA_ARRAY(&arena, double, c.n), total = 0;
    double *contrast = ARENA_ARRAY(&arena, double, c.n + c.m);
    for (int i = 0; i < c.n; i++)
        total += weights[i] = _i % 2 ? 1e200 * exp(random_normal(&random)) * (i % 5 != 4) : 1;
    for (int i = 0; i < c.n + c.m; i++)
        contrast[i] = i < c.n ? weights[i] / total : -1.0 / c.m;
    Job job = {.comm = world()};
    MmdEstimate found, expected = reference(&c, contrast);
    const double *own_weights = _i % 2 ? weights + c.train.rows.first : NULL;
    ck_assert_ok(mmd_exact(&job, (Stage){0}, &c.tables, own_weights, &found));
    ck_assert_double_eq_tol(found.biased, expected.biased, 5e-7);
    ck_assert_double_eq_tol(found.unbiased, expected.unbiased, 1e-6);
}

START_TEST(symmetry_halves_the_pairs_and_ranks_share_them_evenly) {
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "load"), 0);
    Case c;
    make_case(&arena, &random, 2000, 4000, 0, &c);
    Job job = {.comm = world()};
    MmdEstimate found;
    const double before = kernel_pairs_counted();
    ck_assert_ok(mmd_exact(&job, (Stage){0}, &c.tables, NULL, &found));
    const double share = (kernel_pairs_counted() - before) * job.comm.size / (square(6000) / 2);
    ck_assert(share > 1 && share < 1.1);
    ck_assert_double_eq_tol(comm_max(job.comm, share), share, 0.005);
}

START_TEST(permuted_values_match_float64) {
    enum { COUNT = 1030 };
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "permuted"), _i);
    Case c;
    make_case(&arena, &random, sizes[_i][0], sizes[_i][1], 0.3, &c);
    Job job = {.comm = world()};
    double values[COUNT], *contrast = ARENA_ARRAY(&arena, double, c.n + c.m);
    uint8_t *bits = ARENA_ARRAY(&arena, uint8_t, c.n + c.m);
    ck_assert_ok(mmd_permute(&job, &c.tables, 7, COUNT, values));
    for (int p = 0; p < COUNT; p += 343) {
        relabel_rows(
            &(Relabelling){
                .seed = 7, .n_train = c.n, .n_test = c.m, .first = p - p % 8, .count = 8},
            0, c.n + c.m, bits);
        for (int i = 0; i < c.n + c.m; i++)
            contrast[i] = bits[i] >> p % 8 & 1 ? 1.0 / c.n : -1.0 / c.m;
        ck_assert_double_eq_tol(values[p], reference(&c, contrast).biased, 5e-7);
    }
}

START_TEST(relabelling_keeps_the_sizes_and_is_uniform) {
    enum { TRAIN = 3000, ROWS = 9001, PART = 4500, COUNT = 1000, BYTES = COUNT / 8 };
    SCOPED_ARENA(arena);
    const Relabelling relabelling = {
        .seed = 3, .n_train = TRAIN, .n_test = ROWS - TRAIN, .first = 0, .count = COUNT};
    uint8_t *bits = ARENA_ARRAY(&arena, uint8_t, ROWS * BYTES), part[20 * BYTES];
    relabel_rows(&relabelling, 0, ROWS, bits);
    relabel_rows(&relabelling, PART - 10, 20, part);
    ck_assert_mem_eq(part, bits + (PART - 10) * BYTES, sizeof part);
    const double share = (double)TRAIN / ROWS;
    const double variance = PART * share * (1 - share) * (ROWS - PART) / (ROWS - 1);
    double mean_score = 0, mean_square = 0;
    for (int p = 0; p < COUNT; p++) {
        int marked[2] = {0};
        for (int row = 0; row < ROWS; row++)
            marked[row >= PART] += bits[row * BYTES + p / 8] >> p % 8 & 1;
        ck_assert_int_eq(marked[0] + marked[1], TRAIN);
        mean_score += (marked[0] - PART * share) / sqrt(variance) / COUNT;
        mean_square += square(marked[0] - PART * share) / variance / COUNT;
    }
    ck_assert_double_eq_tol(mean_score, 0, 0.1);
    ck_assert_double_eq_tol(mean_square, 1, 0.14);
}

static double p_value_of(const Case *c, int landmarks, uint64_t seed, int count) {
    SCOPED_ARENA(arena);
    Job job = {.comm = world()};
    MmdEstimate found;
    Approximation rough;
    double values[2000];
    if (landmarks) {
        ck_assert_ok(approximation_create(job.comm, &c->tables, landmarks, seed, &arena, &rough));
        ck_assert_ok(approximate_mmd(&job, &rough, NULL, &found));
        ck_assert_ok(approximate_permute(&job, &rough, seed, count, values));
    } else {
        ck_assert_ok(mmd_exact(&job, (Stage){0}, &c->tables, NULL, &found));
        ck_assert_ok(mmd_permute(&job, &c->tables, seed, count, values));
    }
    return permutation_p_value(&c->tables, found.biased, values, count);
}

START_TEST(the_test_keeps_its_level_and_finds_a_shift) {
    enum { TRIALS = 400 };
    int rejections = 0;
    for (int trial = 0; trial <= TRIALS; trial++) {
        SCOPED_ARENA(arena);
        Random random = random_stream(random_key(0, "level"), trial);
        Case c;
        make_case(&arena, &random, 25, 40, trial == TRIALS ? 2 : 0, &c);
        const double p_value = p_value_of(&c, 8 * _i, trial, 39);
        rejections += trial < TRIALS && p_value <= 0.1;
        ck_assert(trial < TRIALS || p_value == 1.0 / 40);
    }
    // Three standard deviations either side of 40.
    ck_assert_double_eq_tol(rejections, 0.1 * TRIALS, 18);
}

// With one 0/1 column, this is Fisher's exact test: 3 ones of 4 against 1 of 4 gives 34/70.
START_TEST(ties_count_as_reaching_the_observed_value) {
    float pooled[] = {1, 1, 1, 0, 1, 0, 0, 0};
    Case c = {.n = 4,
              .m = 4,
              .width = 1,
              .pooled = pooled,
              .train = own_rows_of(pooled, 4, 1),
              .test = own_rows_of(pooled + 4, 4, 1)};
    c.tables = (TablePair){&c.train, &c.test, {.count = 1, .sigma = {0.7}}, NULL};
    ck_assert_double_eq_tol(p_value_of(&c, 8 * _i, 0, 2000), 34.0 / 70, 0.035);
}

static bool stop_at_random(void *context, const char *phase, double fraction) {
    (void)phase, (void)fraction;
    return random_below(context, 8) == 0;
}

// Each run but the last stops at a checkpoint, and the next takes it up on other ranks.
START_TEST(a_stopped_test_resumes_on_any_number_of_ranks) {
    enum { COUNT = 1100 };
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "resume"), 0);
    Case c;
    make_case(&arena, &random, 300, 500, 0.1, &c);
    double expected[COUNT], values[COUNT] = {0};
    ck_assert_ok(mmd_permute(&(Job){.comm = world()}, &c.tables, 1, COUNT, expected));
    char path[512];
    snprintf(path, sizeof path, "%s", scratch_path("permutations.h5"));
    int runs = 0;
    for (Status status = STATUS_STOPPED; status == STATUS_STOPPED; runs++) {
        const bool is_alone = runs % 2;
        Random stops = random_stream(random_key(0, "stops"), runs);
        Job job = {.comm = is_alone ? comm_wrap(MPI_COMM_SELF) : world(),
                   .listener = {.progress = stop_at_random, .context = &stops},
                   .seconds_between_saves = INFINITY};
        const RowMatrix train = {.rows = {c.n, 0, c.n}, .width = c.width, .values = c.pooled};
        const RowMatrix test = {
            .rows = {c.m, 0, c.m}, .width = c.width, .values = c.pooled + c.n * c.width};
        const TablePair whole = {&train, &test, c.tables.bandwidths, NULL};
        if (!is_alone || world().rank == 0) {
            json_t *identity = json_object();
            ck_assert_ok(checkpoint_open(job.comm, path, identity, NULL, &job.checkpoint));
            memset(values, 0, sizeof values);
            status = mmd_permute(&job, is_alone ? &whole : &c.tables, 1, COUNT, values);
            checkpoint_close(&job.checkpoint);
            json_decref(identity);
        }
        comm_broadcast(world(), &status, sizeof status, 0);
        ck_assert_msg(status == STATUS_OK || status == STATUS_STOPPED, "%s", error_message());
    }
    comm_broadcast(world(), values, sizeof values, 0);
    ck_assert_int_gt(runs, 2);
    for (int p = 0; p < COUNT; p++)
        ck_assert_double_eq_tol(values[p], expected[p], 1e-8);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_statistic_matches_float64, 0, 2 * LENGTH_OF(sizes));
    tcase_add_test(tests, symmetry_halves_the_pairs_and_ranks_share_them_evenly);
    tcase_add_loop_test(tests, permuted_values_match_float64, 0, LENGTH_OF(sizes));
    tcase_add_test(tests, relabelling_keeps_the_sizes_and_is_uniform);
    tcase_add_loop_test(tests, the_test_keeps_its_level_and_finds_a_shift, 0, 2);
    tcase_add_loop_test(tests, ties_count_as_reaching_the_observed_value, 0, 2);
    tcase_add_test(tests, a_stopped_test_resumes_on_any_number_of_ranks);
}
