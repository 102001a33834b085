// ens-train cuts the training table into parts, vfkmm draws bootstrap samples of it, and evfkmm
// also cuts the test table into shards.
#include "kmm/sampled/sampled.h"

enum { USUAL_SAMPLE_SIZE = 1600, LARGEST_DEFAULT_SAMPLE = 4800, SAMPLE_ROWS_PER_FEATURE = 6 };
enum { ENOUGH_UNITS = 96, SMALLEST_DEFAULT_SHARD = 2000, DEFAULT_SHARD_LANDMARKS = 2048 };
static const double DEFAULT_ETA = 0.01, PAIRS_WORTH_COMPRESSING = 1e11;

// A sample must have several rows for each feature to follow the shift in a wide table.
static int64_t sample_size(const KmmOptions *options, const KmmPlan *plan) {
    const double usual = clip((double)SAMPLE_ROWS_PER_FEATURE * plan->level_features,
                              USUAL_SAMPLE_SIZE, LARGEST_DEFAULT_SAMPLE);
    return min_i64(options->sample_size ? options->sample_size : (int64_t)usual, plan->n_train);
}

// Each shard costs a solve for each sample and leaves the error as it is. What shards buy is units
// of work, for jobs with more ranks than samples.
int64_t plan_shards(const KmmOptions *options, const KmmPlan *plan) {
    if (options->shards)
        return options->shards;
    if (plan->preset == PRESET_PAPER)
        return max_i64(1, plan->n_test / sample_size(options, plan));
    const bool has_large_samples =
        plan->method == KMM_EVFKMM && plan->sample_size > USUAL_SAMPLE_SIZE;
    const int64_t wanted =
        max_i64(2, min_i64(has_large_samples ? 8 : 4, divide_up(ENOUGH_UNITS, plan->samples)));
    return max_i64(1, min_i64(wanted, plan->n_test / SMALLEST_DEFAULT_SHARD));
}

static void plan_compression(const KmmOptions *options, KmmPlan *plan) {
    const int64_t shard_size = plan->n_test / plan->shards;
    const int64_t landmarks = options->landmarks ? options->landmarks : DEFAULT_SHARD_LANDMARKS;
    const bool pays = plan->method == KMM_EVFKMM && shard_size >= 4 * landmarks &&
                      plan->n_train >= 4 * landmarks &&
                      (double)plan->n_train * (double)plan->n_test > PAIRS_WORTH_COMPRESSING;
    plan->compress = options->compress == COMPRESS_ON ||
                     (options->compress == COMPRESS_AUTO && (pays || options->landmarks));
    plan->landmarks = plan->compress ? min_i64(landmarks, shard_size) : 0;
}

void plan_units(const KmmOptions *options, int64_t usual_sample_size, KmmPlan *plan) {
    const int64_t n = plan->n_train,
                  m = plan->sample_size =
                      min_i64(options->sample_size ? options->sample_size : usual_sample_size, n);
    // s samples miss a share (1 − 1/n)^(ms) of the rows, which is to be η.
    const double eta = isnan(options->eta) ? DEFAULT_ETA : options->eta;
    const double enough = fmax(1, ceil(log(eta) / ((double)m * log1p(-1 / (double)n))));
    plan->samples = options->samples               ? options->samples
                    : draws_with_replacement(plan) ? (int64_t)enough
                                                   : divide_up(n, m);
    if (plan->method == KMM_EVFKMM)
        plan->shards = plan_shards(options, plan);
}

static Status plan_samples(const KmmOptions *options, KmmPlan *plan) {
    plan_units(options, sample_size(options, plan), plan);
    const int64_t n = plan->n_train, m = plan->sample_size;
    plan_compression(options, plan);
    // A sample's ridge grows with it, up to that of the whole table.
    if (isnan(options->ridge) && plan->preset != PRESET_PAPER)
        plan->ridge = clip(0.3 * (double)m / USUAL_SAMPLE_SIZE, 0.3, 1);
    // Of all the problems solved, the smallest has the narrowest band.
    return kmm_check_bound(plan, draws_with_replacement(plan) ? m : n / plan->samples);
}

static double bytes(const KmmPlan *plan, Comm comm) {
    const double finding =
        plan->compress ? compressed_means_bytes(plan, comm) : exact_means_bytes(plan);
    return means_bytes(plan, comm, finding, samples_bytes(plan, comm));
}

static void forecast(CostTerms s, PhaseCost *means, PhaseCost *solve) {
    *means = s.plan->compress ? compressed_means_work(s) : exact_means_work(s);
    *solve = samples_work(s);
}

static Status solve(const Task *task, double *weights) {
    FindMeans *find = task->plan->compress ? compressed_shard_means : exact_shard_means;
    return solve_through_means(*task, find, solve_samples, weights);
}

#define SAMPLED(method, options)                                                                   \
    {                                                                                              \
        .name = (method), .accepts = ACCEPTS_SAMPLE_SIZE | ACCEPTS_COMPRESSION | (options),        \
        .plan = plan_samples, .bytes = bytes, .forecast = forecast, .solve = solve                 \
    }

const WeightingMethod ens_train_method = SAMPLED(KMM_ENS_TRAIN, 0);
const WeightingMethod vfkmm_method = SAMPLED(KMM_VFKMM, ACCEPTS_SAMPLES);
const WeightingMethod evfkmm_method = SAMPLED(KMM_EVFKMM, ACCEPTS_SAMPLES | ACCEPTS_SHARDS);
