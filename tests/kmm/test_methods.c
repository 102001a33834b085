#include "kmm/exact/blocks.h"
#include "support/kkt.h"
#include "support/parallel.h"
#include "support/reference.h"

#include <string.h>

enum { WIDTH = 3 };

// Whole tables on every rank, so that any communicator can take its share.
typedef struct {
    Arena arena;
    int64_t n, m;
    float *x, *y;
    KmmPlan plan;
} Case;

static void release_case(Case *c) {
    arena_release(&c->arena);
}

static Case make_case(int seed, int64_t n, int64_t m, KmmOptions options) {
    Random random = random_stream(random_key(seed, "kmm case"), 0);
    Case c = {.n = n, .m = m};
    c.x = normal_values(&c.arena, &random, n * WIDTH, 0);
    c.y = normal_values(&c.arena, &random, m * WIDTH, 0.5);
    for (int64_t i = 1; i < n; i += 4)
        memcpy(c.x + i * WIDTH, c.x, WIDTH * sizeof(float));
    options.bandwidths = (Bandwidths){.count = 1, .sigma = {1.5}};
    options.seed = seed;
    ck_assert_ok(kmm_plan(&options, n, m, (KmmWidth){WIDTH, WIDTH}, &c.plan));
    return c;
}

static RowMatrix share_of(Comm comm, float *values, int64_t total) {
    const RowRange own = range_of_rank(comm, total);
    return (RowMatrix){.rows = own, .width = WIDTH, .values = values + own.first * WIDTH};
}

// Every rank gets all the weights.
static Status solve_in(Job *job, Case *c, double **weights) {
    const RowMatrix train = share_of(job->comm, c->x, c->n), test = share_of(job->comm, c->y, c->m);
    *weights = ARENA_ARRAY(&c->arena, double, c->n);
    SCOPED(kmm_outcome_release) KmmOutcome outcome = {0};
    TRY(kmm_solve(job, &c->plan, &train, &test, *weights + train.rows.first, &outcome));
    comm_reduce_all(job->comm, *weights, c->n, MPI_DOUBLE, MPI_SUM);
    return kmm_require_convergence(&c->plan, &outcome);
}

static double *solve_on(Comm comm, Case *c) {
    double *weights = NULL;
    ck_assert_ok(solve_in(&(Job){.comm = comm}, c, &weights));
    return weights;
}

static double largest_difference(const double *a, const double *b, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(a[i] - b[i]));
    return largest;
}

static KmmOptions options_for(KmmMethod method) {
    KmmOptions options = kmm_default_options();
    options.method = method;
    options.kernel = KMM_GAUSSIAN;
    options.sample_size = kmm_draws_samples(method) ? 70 : 0;
    options.shards = method == KMM_ENS || method == KMM_EVFKMM ? 3 : 0;
    return options;
}

static double float64_residual(Case *c, const double *beta) {
    double *kappa = ARENA_ARRAY(&c->arena, double, c->n),
           *product = ARENA_ARRAY(&c->arena, double, c->n);
    const RowRange own = range_of_rank(world(), c->n);
    for (int64_t i = own.first; i < own.first + own.count; i++) {
        const float *x = c->x + i * WIDTH;
        for (int64_t j = 0; j < c->m; j++)
            kappa[i] += reference_kernel(&c->plan.bandwidths, x, c->y + j * WIDTH, WIDTH) *
                        (double)c->n / (double)c->m;
        for (int64_t j = 0; j < c->n; j++)
            product[i] +=
                beta[j] != 0
                    ? reference_kernel(&c->plan.bandwidths, x, c->x + j * WIDTH, WIDTH) * beta[j]
                    : 0;
    }
    comm_reduce_all(world(), kappa, c->n, MPI_DOUBLE, MPI_SUM);
    comm_reduce_all(world(), product, c->n, MPI_DOUBLE, MPI_SUM);
    const KmmLimits limits = kmm_limits(&c->plan, c->n);
    const QpProblem problem = {.size = (int)c->n,
                               .kappa = kappa,
                               .ridge = c->plan.ridge,
                               .bound = c->plan.bound,
                               .min_sum = limits.min_sum,
                               .max_sum = limits.max_sum};
    return kkt_residual(&problem, beta, product);
}

// The later half of the cases are too large for a stored Gram matrix.
START_TEST(exact_meets_kkt_in_float64) {
    KmmOptions options = options_for(KMM_EXACT);
    options.preset = _i & 1 ? PRESET_PAPER : PRESET_DEFAULT;
    options.bound = _i & 2 ? 2.5 : 1000;
    options.epsilon = _i % 4 == 3 ? 0.02 : NAN;
    SCOPED(release_case)
    Case c = make_case(_i, _i < 4 ? 300 : LARGEST_STORED_WHOLE_TABLE + 200, 400, options);
    const double *beta = solve_on(world(), &c);
    ck_assert_double_le(float64_residual(&c, beta), 1.2 * kmm_limits(&c.plan, c.n).tolerance);
}
END_TEST

enum { COMPRESSED = KMM_LANDMARK + 1, LARGE_ENS, VARIANTS_END };

static Case make_variant(int variant, int seed) {
    KmmOptions options = options_for(variant == COMPRESSED  ? KMM_EVFKMM
                                     : variant == LARGE_ENS ? KMM_ENS
                                                            : (KmmMethod)variant);
    options.landmarks = variant == COMPRESSED || variant == KMM_LANDMARK ? 100 : 0;
    options.bound = 4;
    return make_case(seed, variant == LARGE_ENS ? LARGEST_STORED_WHOLE_TABLE + 1 : 501,
                     variant == COMPRESSED ? 30000 : 5000, options);
}

START_TEST(weights_are_feasible_and_ignore_the_rank_count) {
    SCOPED(release_case) Case c = make_variant(_i, _i);
    const double *together = solve_on(world(), &c), *alone = solve_on(comm_wrap(MPI_COMM_SELF), &c);
    ck_assert_double_le(largest_difference(together, alone, c.n), _i == KMM_LANDMARK ? 1e-4 : 0);
    double sum = 0;
    for (int64_t i = 0; i < c.n; i++) {
        ck_assert(together[i] >= 0 && together[i] <= 4);
        sum += together[i];
    }
    ck_assert_double_eq_tol(sum, (double)c.n, 1e-8);
}
END_TEST

static bool stop_when_counted_down(void *context, const char *phase, double fraction) {
    (void)phase, (void)fraction;
    return --*(int *)context == 0;
}

// Runs alternate between all ranks and one, and each stops after its first few steps.
START_TEST(a_job_that_is_always_stopped_gives_the_same_weights) {
    SCOPED(release_case) Case c = make_variant(_i, 9);
    const double *unbroken = solve_on(world(), &c);
    json_t *identity = json_object();
    const char *path = scratch_path(arena_printf(&c.arena, "%d.h5", _i));
    double *weights = ARENA_ARRAY(&c.arena, double, c.n);
    int runs = 0;
    for (Status status = STATUS_STOPPED; status == STATUS_STOPPED; runs++) {
        int steps_left = _i == KMM_LANDMARK ? 2 : 1;
        Job job = {.comm = runs % 2 ? comm_wrap(MPI_COMM_SELF) : world(),
                   .listener = {.progress = stop_when_counted_down, .context = &steps_left},
                   .seconds_between_saves = INFINITY};
        status = STATUS_OK;
        if (runs % 2 == 0 || world().rank == 0) {
            ck_assert_ok(checkpoint_open(job.comm, path, identity, NULL, &job.checkpoint));
            status = solve_in(&job, &c, &weights);
            checkpoint_close(&job.checkpoint);
        }
        status = comm_agree(world(), status);
        ck_assert_msg(status != STATUS_FAILED && runs < 500, "%s", error_message());
    }
    json_decref(identity);
    ck_assert_int_gt(runs, 2);
    if (world().rank == 0)
        ck_assert_double_le(largest_difference(weights, unbroken, c.n),
                            _i == KMM_LANDMARK ? 1e-4 : 0);
}
END_TEST

// With every row a landmark, the Nyström kernel is the kernel itself.
START_TEST(landmarks_on_all_rows_give_the_exact_weights) {
    static const double bounds[] = {1000, 2, 1}, bands[] = {0, 0.01, 0.9};
    KmmOptions options = options_for(KMM_EXACT);
    options.bound = bounds[_i % 3];
    options.epsilon = bands[_i / 3];
    SCOPED(release_case) Case exact = make_case(_i, 200, 150, options);
    options.method = KMM_LANDMARK;
    SCOPED(release_case) Case landmark = make_case(_i, 200, 150, options);
    ck_assert_double_lt(
        largest_difference(solve_on(world(), &exact), solve_on(world(), &landmark), 200), 5e-3);
}
END_TEST

START_TEST(compression_barely_changes_the_weights) {
    SCOPED(release_case) Case c = make_variant(COMPRESSED, 3);
    const double *compressed = solve_on(world(), &c);
    c.plan.compress = false;
    const double difference = largest_difference(compressed, solve_on(world(), &c), c.n);
    ck_assert(difference > 0 && difference < 0.15);
}
END_TEST

START_TEST(scaling_meets_the_band_despite_the_bound) {
    double all[][4] = {
        {0.5, 0.5, 0.5, 0.5}, {0.1, 0.1, 1.4, 1.4}, {0, 0, 1, 1.5}, {1.5, 1.5, 1.5, 0.5}};
    const double expected[][4] = {
        {1, 1, 1, 1}, {0.5, 0.5, 1.5, 1.5}, {0.5, 0.5, 1.5, 1.5}, {1.2, 1.2, 1.2, 0.4}};
    const RowRange own = range_of_rank(world(), 4);
    scale_into_band(world(), &(KmmPlan){.bound = 1.5}, &(RowMatrix){.rows = own},
                    all[_i] + own.first);
    ck_assert_double_lt(
        largest_difference(all[_i] + own.first, expected[_i] + own.first, own.count), 1e-12);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, exact_meets_kkt_in_float64, 0, 8);
    tcase_add_loop_test(tests, weights_are_feasible_and_ignore_the_rank_count, KMM_EXACT,
                        VARIANTS_END);
    tcase_add_loop_test(tests, a_job_that_is_always_stopped_gives_the_same_weights, KMM_EXACT,
                        VARIANTS_END);
    tcase_add_loop_test(tests, landmarks_on_all_rows_give_the_exact_weights, 0, 9);
    tcase_add_test(tests, compression_barely_changes_the_weights);
    tcase_add_loop_test(tests, scaling_meets_the_band_despite_the_bound, 0, 4);
}
