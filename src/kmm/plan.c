// From options to a plan: the defaults, and the combinations that make no sense.
#include "kmm/kmm.h"

#include "base/text.h"
#include "store/json.h"

#include <math.h>

enum {
    LARGEST_AUTO_EXACT = 20000,
    USUAL_SAMPLE_SIZE = 1600,
    LARGEST_DEFAULT_SAMPLE = 4800,
    SAMPLE_ROWS_PER_FEATURE = 6,
    ENOUGH_UNITS = 96,
    SMALLEST_DEFAULT_SHARD = 2000,
    DEFAULT_LANDMARKS = 512,
    DEFAULT_SHARD_LANDMARKS = 2048,
};
static const double DEFAULT_ETA = 0.01, DEFAULT_IPM_TOLERANCE = 1e-8,
                    DEFAULT_LANDMARK_TOLERANCE = 1e-4, PAIRS_WORTH_COMPRESSING = 1e11;

KmmOptions kmm_default_options(void) {
    return (KmmOptions){.ridge = NAN, .bound = 1000, .epsilon = NAN, .tolerance = NAN, .eta = NAN};
}

bool kmm_bootstraps(KmmMethod method) {
    return method == KMM_VFKMM || method == KMM_EVFKMM;
}

static bool cuts_shards(KmmMethod method) {
    return method == KMM_ENS || method == KMM_EVFKMM;
}

bool kmm_draws_samples(KmmMethod method) {
    return kmm_bootstraps(method) || method == KMM_ENS_TRAIN;
}

static KmmMethod choose_method(const KmmOptions *options, int64_t n_train) {
    if (options->method != KMM_AUTO)
        return options->method;
    const bool asks_for_samples = options->sample_size || options->samples || options->shards ||
                                  !isnan(options->eta) || options->compress == COMPRESS_ON;
    if (options->solver == SOLVER_IPM || (n_train <= LARGEST_AUTO_EXACT && !asks_for_samples))
        return KMM_EXACT;
    return KMM_EVFKMM;
}

static Status check_fits_method(const KmmOptions *options, KmmMethod method) {
    const bool sizes_shards = method == KMM_ENS && options->preset == PRESET_PAPER;
    const struct {
        bool is_misplaced;
        const char *flag, *methods;
    } checks[] = {
        {options->sample_size && !kmm_draws_samples(method) && !sizes_shards, "--sample-size",
         "ens-train, vfkmm or evfkmm"},
        {options->samples && !kmm_bootstraps(method), "--samples", "vfkmm or evfkmm"},
        {!isnan(options->eta) && !kmm_bootstraps(method), "--eta", "vfkmm or evfkmm"},
        {options->shards && !cuts_shards(method), "--shards", "ens or evfkmm"},
        {options->compress == COMPRESS_ON && !kmm_draws_samples(method), "--compress on",
         "ens-train, vfkmm or evfkmm"},
        {options->landmarks && method != KMM_LANDMARK && !kmm_draws_samples(method), "--landmarks",
         "landmark, or a sampled one"},
        {options->solver == SOLVER_IPM && method != KMM_EXACT && method != KMM_ENS, "--solver ipm",
         "exact or ens"},
    };
    for (int i = 0; i < LENGTH_OF(checks); i++)
        if (checks[i].is_misplaced)
            return REFUSE("%s does not apply to the method %s; drop it, or use --method %s",
                          checks[i].flag, kmm_method_name(method).text, checks[i].methods);
    if (options->landmarks && options->compress == COMPRESS_OFF && method != KMM_LANDMARK)
        return REFUSE("--landmarks asks for compression, which --compress off forbids; keep one");
    if (options->samples && !isnan(options->eta))
        return REFUSE("--samples and --eta both set the number of samples; keep one");
    return STATUS_OK;
}

static Status check_sizes(const KmmOptions *options, int64_t n_train, int64_t n_test) {
    if (n_train < 2 || n_test < 2)
        return REFUSE("the %s table has %s; Kernel Mean Matching needs at least 2",
                      n_train < 2 ? "training" : "test",
                      (n_train < 2 ? n_train : n_test) == 0 ? "no rows" : "only one row");
    if (options->shards > n_test)
        return REFUSE("--shards %s is more than the %s test rows", text_count(options->shards).text,
                      text_count(n_test).text);
    return STATUS_OK;
}

// A sample must have several rows for each feature to follow the shift in a wide table.
static int64_t default_sample_size(int width) {
    return (int64_t)clip((double)SAMPLE_ROWS_PER_FEATURE * width, USUAL_SAMPLE_SIZE,
                         LARGEST_DEFAULT_SAMPLE);
}

// A sample's ridge grows with it, up to that of the whole table.
static double default_ridge(const KmmPlan *plan) {
    if (plan->preset == PRESET_PAPER)
        return 0;
    return kmm_draws_samples(plan->method)
               ? clip(0.3 * (double)plan->sample_size / USUAL_SAMPLE_SIZE, 0.3, 1)
               : 1;
}

// Each shard costs a solve for each sample and leaves the error as it is. What shards buy is units
// of work, for jobs with more ranks than samples.
static int64_t default_shards(const KmmPlan *plan) {
    const bool has_large_samples =
        plan->method == KMM_EVFKMM && plan->sample_size > USUAL_SAMPLE_SIZE;
    const int64_t wanted =
        max_i64(2, min_i64(has_large_samples ? 8 : 4, divide_up(ENOUGH_UNITS, plan->samples)));
    return max_i64(1, min_i64(wanted, plan->n_test / SMALLEST_DEFAULT_SHARD));
}

static void plan_sampling(const KmmOptions *options, KmmPlan *plan) {
    const int64_t n = plan->n_train;
    const int64_t m =
        min_i64(options->sample_size ? options->sample_size : default_sample_size(plan->width), n);
    const double eta = isnan(options->eta) ? DEFAULT_ETA : options->eta;
    plan->sample_size = kmm_draws_samples(plan->method) ? m : n;
    plan->samples = divide_up(n, plan->sample_size);
    if (kmm_bootstraps(plan->method))
        plan->samples =
            options->samples
                ? options->samples
                : (int64_t)fmax(1, ceil(log(eta) / ((double)m * log1p(-1 / (double)n))));
    plan->shards = 1;
    if (options->shards)
        plan->shards = options->shards;
    else if (cuts_shards(plan->method) && plan->preset == PRESET_PAPER)
        plan->shards = max_i64(1, plan->n_test / m);
    else if (cuts_shards(plan->method))
        plan->shards = default_shards(plan);
}

static void plan_landmarks(const KmmOptions *options, KmmPlan *plan) {
    if (plan->method == KMM_LANDMARK) {
        plan->landmarks = min_i64(options->landmarks ? options->landmarks : DEFAULT_LANDMARKS,
                                  plan->n_train + plan->n_test);
        return;
    }
    const int64_t shard_size = plan->n_test / plan->shards;
    const int64_t landmarks = options->landmarks ? options->landmarks : DEFAULT_SHARD_LANDMARKS;
    const bool pays = plan->method == KMM_EVFKMM && shard_size >= 4 * landmarks &&
                      plan->n_train >= 4 * landmarks &&
                      (double)plan->n_train * (double)plan->n_test > PAIRS_WORTH_COMPRESSING;
    plan->compress = options->compress == COMPRESS_ON ||
                     (options->compress == COMPRESS_AUTO && (pays || options->landmarks));
    plan->landmarks = plan->compress ? min_i64(landmarks, shard_size) : 0;
}

static Status check_solvable(const KmmPlan *plan) {
    // Of all the problems solved, the smallest has the narrowest band.
    const int64_t size =
        plan->method == KMM_ENS_TRAIN ? plan->n_train / plan->samples : plan->sample_size;
    const double min_mean = kmm_limits(plan, size).min_sum / (double)size;
    if (plan->bound < min_mean * (1 - 1e-14))
        return REFUSE("--bound %g is below 1 - epsilon = %g, so no weights can meet both; raise "
                      "--bound or --epsilon",
                      plan->bound, min_mean);
    if (plan->method == KMM_LANDMARK && plan->ridge == 0)
        return REFUSE("the method landmark needs a --ridge above 0");
    return STATUS_OK;
}

Status kmm_plan(const KmmOptions *options, int64_t n_train, int64_t n_test, int width,
                KmmPlan *plan) {
    const KmmMethod method = choose_method(options, n_train);
    TRY(check_fits_method(options, method));
    TRY(check_sizes(options, n_train, n_test));
    const bool is_paper = options->preset == PRESET_PAPER;
    *plan = (KmmPlan){
        .method = method,
        .solver = options->solver == SOLVER_AUTO ? SOLVER_ITERATIVE : options->solver,
        .preset = options->preset,
        .bandwidths = options->bandwidths,
        .bound = options->bound,
        .epsilon = isnan(options->epsilon) && !is_paper ? 0 : options->epsilon,
        .tolerance = options->tolerance,
        .max_steps = options->max_steps,
        .seed = options->seed,
        .n_train = n_train,
        .n_test = n_test,
        .width = width,
    };
    if (method == KMM_LANDMARK && isnan(plan->tolerance))
        plan->tolerance = DEFAULT_LANDMARK_TOLERANCE;
    if (plan->solver == SOLVER_IPM && isnan(plan->tolerance))
        plan->tolerance = DEFAULT_IPM_TOLERANCE;
    plan_sampling(options, plan);
    plan_landmarks(options, plan);
    plan->ridge = isnan(options->ridge) ? default_ridge(plan) : options->ridge;
    return check_solvable(plan);
}

KmmLimits kmm_limits(const KmmPlan *plan, int64_t size) {
    const double n = (double)size;
    const double epsilon = isnan(plan->epsilon) ? 1 - 1 / sqrt(n) : plan->epsilon;
    // A residual v allows an error of about v/λ in a weight. The default keeps that near 0.01, as
    // far as float32 kernels can tell.
    const double resolution = 2e-8 * n * fmax(1, plan->bandwidths.count);
    const double wanted = plan->ridge > 0 ? fmin(1e-6 * n, 0.01 * plan->ridge) : 1e-6 * n;
    return (KmmLimits){
        .min_sum = n * fmax(0, 1 - epsilon),
        .max_sum = n * (1 + epsilon),
        .tolerance = isnan(plan->tolerance) ? fmax(wanted, resolution) : plan->tolerance * n,
        .max_steps = plan->max_steps ? plan->max_steps : 1000000 + 2000 * size,
    };
}

json_t *kmm_plan_to_json(const KmmPlan *plan) {
    const double size = (double)plan->sample_size;
    const KmmLimits limits = kmm_limits(plan, plan->sample_size);
    const double epsilon = isnan(plan->epsilon) ? limits.max_sum / size - 1 : plan->epsilon;
    return json_pack("{s:s, s:s, s:s, s:o, s:f, s:f, s:f, s:f, s:I, s:I, s:I, s:b, s:I, s:I, s:I}",
                     "method", kmm_method_name(plan->method).text, "solver",
                     text_choice(KMM_SOLVER_NAMES, plan->solver).text, "preset",
                     text_choice(KMM_PRESET_NAMES, plan->preset).text, "sigma",
                     json_numbers(plan->bandwidths.sigma, plan->bandwidths.count), "ridge",
                     plan->ridge, "bound", plan->bound, "epsilon", epsilon, "tol",
                     limits.tolerance / size, "sample_size", (json_int_t)plan->sample_size,
                     "samples", (json_int_t)plan->samples, "shards", (json_int_t)plan->shards,
                     "compress", plan->compress, "landmarks", (json_int_t)plan->landmarks,
                     "max_steps", (json_int_t)plan->max_steps, "seed", (json_int_t)plan->seed);
}
