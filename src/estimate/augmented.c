#include "estimate/augmented.h"

#include "estimate/level_effects.h"
#include "estimate/residual_boost.h"
#include "estimate/rich_fit.h"
#include "estimate/tail.h"
#include "estimate/unseen.h"
#include "stats/moments.h"

#include <string.h>

// A target of fewer effective rows is predicted by all the folds' models, as chance would deal its
// weight unevenly among them.
static const double FEW_TARGET_ROWS = 20000;

// A row is given at least this share of its arm's chance of having the outcome.
static const double LEAST_CHANCE = 0.1;

// The weighted residuals are halved where their square is this many times their variance. A model
// that has found bends is likelier to have missed some.
static const double LINEAR_SHRINKAGE = 3, CURVED_SHRINKAGE = 1;

// Of the bias that is guessed, as a standard error.
static const double BIAS_SHARE = 0.8;

// Without rich terms, the residuals are boosted only within these limits.
enum { MIN_BOOSTED_ROWS = 2000, MAX_BOOSTED_OUTCOMES = 16 };
static const double NOTHING_LEFT = 1e-3;

static const double LEAST_CAP = 10, NO_CAP = 1e100;

Status estimator_create(Job *job, const Study *study, Arena *arena, Estimator *estimator) {
    *estimator = (Estimator){.job = job, .study = study};
    TRY(outcome_sample_draw(job->comm, study, arena, &estimator->sample));
    TRY(draws_create(job->comm, study, arena, &estimator->draws));
    for (int a = 0; a < study->arm_count; a++) {
        const RowMatrix *rows = study->arms[a].rows;
        estimator->fits[a] = ARENA_ARRAY(arena, float, rows->rows.count);
        estimator->is_averaged[a] = effective_rows(job->comm, rows) < FEW_TARGET_ROWS;
    }
    return comm_agree(job->comm, arena_status(arena));
}

Status estimator_find_lifts(Estimator *estimator, const Response *response, Arena *arena) {
    const Study *study = estimator->study;
    const Comm comm = estimator->job->comm;
    bool has_missing = false;
    for (int a = 0; a < study->arm_count; a++) {
        has_missing |= response->has_missing[a];
        estimator->unseen[a] = 0;
        estimator->lifts[a] = response->has_missing[a]
                                  ? ARENA_ARRAY(arena, float, study->arms[a].rows->rows.count)
                                  : NULL;
    }
    if (!has_missing)
        return STATUS_OK;
    TRY(comm_agree(comm, arena_status(arena)));
    SCOPED_ARENA(scratch);
    CrossFit fit = {&estimator->sample,
                    .response = {response->outcome, .kind = RESPONSE_IS_PRESENT}};
    response_measure(comm, study, &fit.response);
    TRY(cross_fits_make(estimator->job, &fit, 1, &scratch));
    for (int a = 0; a < study->arm_count; a++) {
        float *lifts = estimator->lifts[a], *chances = estimator->fits[a];
        if (!lifts)
            continue;
        TRY(cross_fit_predict(estimator->job, &fit, (Prediction){.arm = a, .as_arm = a}, chances));
        const int first = estimator->sample.starts[a], end = estimator->sample.starts[a + 1];
        double present = 1;
        for (int i = first; i < end; i++)
            present += fit.responses[i];
        const double usual = present / (end - first + 1);
        for (int64_t i = 0; i < study->arms[a].rows->rows.count; i++)
            lifts[i] = (float)(1 / fmax(chances[i], LEAST_CHANCE * usual));
        TRY(unseen_share(comm, study, a, response->outcome, chances, lifts, usual,
                         &estimator->unseen[a]));
    }
    return STATUS_OK;
}

// Fills the plain means, on the response's scale, and the factor of the shares.
static void find_plain_means(ArmFit *fit, ArmMean *mean) {
    enum { OWN, FITTED, LIFTED, WITH_VALUE, ALL = 2 * WITH_VALUE, SQUARES, CAPPED, SUMS };
    const Arm *arm = &fit->study->arms[fit->arm];
    ExactSum sums[SUMS] = {0};
    enum { STEP = BLOCK_ROWS / 4 };
    for (int64_t first = 0; first < arm->rows->rows.count; first += STEP) {
        double terms[SUMS][STEP];
        const int count = (int)min_i64(STEP, arm->rows->rows.count - first);
        for (int i = 0; i < count; i++) {
            const double own = row_weight(arm->rows, first + i),
                         given = own_response(fit, first + i);
            const bool has = own > 0 && !isnan(given);
            const double value = has ? given : 0;
            terms[ALL][i] = arm_weight(arm, first + i);
            terms[OWN][i] = has ? own : 0;
            terms[FITTED][i] = has ? terms[ALL][i] : 0;
            terms[LIFTED][i] = has ? lifted_weight(fit, first + i) : 0;
            terms[CAPPED][i] = has ? capped_weight(fit, first + i) : 0;
            for (int k = 0; k < WITH_VALUE; k++)
                terms[WITH_VALUE + k][i] = terms[k][i] * value;
            terms[SQUARES][i] = terms[LIFTED][i] * square(value);
        }
        for (int k = 0; k < SUMS; k++)
            add_block(fit->sample->isa, &sums[k], terms[k], count);
    }
    double s[SUMS];
    finish_sums(fit->job->comm, sums, SUMS, s);
    fit->share_factor = 1 / s[CAPPED];
    *mean = (ArmMean){.unweighted = s[WITH_VALUE + OWN] / s[OWN],
                      .weighted = s[WITH_VALUE + FITTED] / s[FITTED],
                      .lifted = s[WITH_VALUE + LIFTED] / s[LIFTED],
                      .missing_share = 1 - s[FITTED] / s[ALL]};
    mean->weighted_variance = fmax(s[SQUARES] / s[LIFTED] - square(mean->lifted), 0);
    mean->deviation = sqrt(mean->weighted_variance) * fit->response->scale;
}

// Whether the arm's weights give the target as it is, so that no model can add to them.
static bool is_plain(const ArmFit *fit) {
    const Study *study = fit->study;
    return !fit->lifts &&
           (study->known_means ? study->meets_known_means : !study->arms[fit->arm].weights);
}

// The scale on which shares are about 1.
static double share_scale(const ArmFit *fit) {
    return (double)fit->study->arms[fit->arm].rows->rows.total;
}

static void weigh_rows(const void *context, int a, int64_t first, int count, double *as_target,
                       double *as_stand_ins) {
    const ArmFit *fit = context;
    const Arm *arm = &fit->study->arms[a];
    const double scale = share_scale(fit),
                 to_target = scale * arm->target_share / (double)arm->rows->rows.total;
    for (int i = 0; i < count; i++) {
        as_target[i] = to_target * row_weight(arm->rows, first + i);
        as_stand_ins[i] = a == fit->arm && !(fit->lifts && isnan(own_response(fit, first + i)))
                              ? scale * own_share(fit, first + i)
                              : 0;
    }
}

// The two means that make the estimate, and what the parts of its error need.
typedef struct {
    const ArmFit *fit;
    const CrossFit *models;
    const float *pulls; // [2][sample->count]
    bool finds_held_back;
    double fit_mean, residual_mean, held_back;
    double residual_shift;                             // of that, by the weights
    double residual_variance, own_squares, own_errors; // Σp(r − r̄)², Σp² and Σp²r² over rows
    double target_squares;                             // Σt² over the units of the rows
    double density;       // of a quantile: how far the model's error moves the share; otherwise 0
    double sampled_units; // set to find the error of the weighted residuals alone
} Augmented;

static Status predict(const Estimator *estimator, Augmented *augmented, float *pulls) {
    const ArmFit *fit = augmented->fit;
    const Comm comm = estimator->job->comm;
    const int64_t folds = estimator->sample.fold_count, set = folds * TERM_SUMS;
    SCOPED_ARENA(scratch);
    FixedSums sums = fixed_sums_alloc(&scratch, 2 * set + 1, false);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int a = 0; a < fit->study->arm_count; a++) {
        const Prediction prediction = {.arm = a,
                                       .as_arm = fit->arm,
                                       .is_averaged = a != fit->arm && estimator->is_averaged[a],
                                       .weigh = weigh_rows,
                                       .context = fit,
                                       .sums = &sums,
                                       .sums_held_back = augmented->finds_held_back};
        if (is_predicted(fit, a))
            TRY(cross_fit_predict(estimator->job, augmented->models, prediction, fit->fits[a]));
    }
    fixed_sums_finish(comm, &sums);
    for (int64_t k = 0; k <= 2 * set; k++)
        sums.values[k] /= share_scale(fit);
    augmented->held_back = sums.values[2 * set];
    // Every line is 0 at the known means, so there a model is its constant.
    for (int64_t fold = 0; fold < folds && fit->study->known_means; fold++) {
        const double share = sums.values[fold * TERM_SUMS] = sums.values[set + fold * TERM_SUMS];
        augmented->fit_mean += share * augmented->models->folds[fold].constants[fit->arm];
    }
    const float *reach = fit->response->reach[fit->arm];
    return reach[0] < reach[1]
               ? cross_fit_pulls(comm, augmented->models, fit->arm, sums.values, pulls)
               : STATUS_OK;
}

static void find_means(Augmented *augmented) {
    enum { FIT, TARGET_SQUARES, RESIDUAL, SQUARED, OWN_SQUARES, OWN_ERRORS, PLAIN, ROWS, SUMS };
    enum { STEP = BLOCK_ROWS / 4 };
    const ArmFit *fit = augmented->fit;
    const double scale = share_scale(fit);
    ExactSum sums[SUMS] = {0};
    for (int a = 0; a < fit->study->arm_count; a++) {
        const RowMatrix *rows = fit->study->arms[a].rows;
        for (int64_t first = 0; is_predicted(fit, a) && first < rows->rows.count; first += STEP) {
            double terms[SUMS][STEP], target[STEP], own[STEP];
            const int count = (int)min_i64(STEP, rows->rows.count - first);
            weigh_rows(fit, a, first, count, target, own);
            for (int i = 0; i < count; i++) {
                const double units = rows->counted_rows ? fmax(row_units(rows, first + i), 1) : 1;
                terms[FIT][i] = target[i] * fit->fits[a][first + i];
                terms[TARGET_SQUARES][i] = square(target[i]) / units;
                const double residual = own[i] > 0 ? own_residual(fit, first + i) : 0;
                terms[RESIDUAL][i] = isnan(residual) ? 0 : own[i] * residual;
                terms[SQUARED][i] = isnan(residual) ? 0 : own[i] * square(residual);
                terms[ROWS][i] = own[i] > 0 ? row_weight(rows, first + i) : 0;
                terms[PLAIN][i] = isnan(residual) ? 0 : terms[ROWS][i] * residual;
                terms[OWN_SQUARES][i] = square(own[i]);
                terms[OWN_ERRORS][i] = square(terms[RESIDUAL][i]);
            }
            for (int k = 0; k < (a == fit->arm ? SUMS : RESIDUAL); k++)
                add_block(fit->sample->isa, &sums[k], terms[k], count);
        }
    }
    double s[SUMS];
    finish_sums(fit->job->comm, sums, SUMS, s);
    augmented->fit_mean += s[FIT] / scale;
    augmented->residual_mean = s[RESIDUAL] / scale;
    augmented->residual_variance = fmax(s[SQUARED] / scale - square(s[RESIDUAL] / scale), 0);
    augmented->residual_shift = augmented->residual_mean - s[PLAIN] / s[ROWS];
    augmented->target_squares = s[TARGET_SQUARES] / square(scale);
    augmented->own_squares = s[OWN_SQUARES] / square(scale);
    augmented->own_errors = s[OWN_ERRORS] / square(scale);
}

static int first_sampled(const OutcomeSample *sample, int arm, int64_t row) {
    int low = sample->starts[arm], high = sample->starts[arm + 1];
    while (low < high) {
        const int middle = (low + high) / 2;
        if (sample->rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A sampled row also moves the estimate through the model, wherever the weights leave a gap.
static void add_pulls(const Augmented *augmented, int a, int64_t first, int count, double *parts) {
    const ArmFit *fit = augmented->fit;
    const OutcomeSample *sample = fit->sample;
    const int64_t start = fit->study->arms[a].rows->rows.first + first;
    for (int k = first_sampled(sample, a, start);
         k < sample->starts[a + 1] && sample->rows[k] < start + count; k++) {
        const int64_t i = sample->rows[k] - start;
        if (isnan(augmented->models->responses[k]))
            continue;
        const double residual =
            augmented->density != 0 ? -augmented->density * augmented->models->residuals[k]
            : a == fit->arm         ? own_residual(fit, first + i) - augmented->residual_mean
                                    : augmented->models->residuals[k];
        const double through_target =
            augmented->sampled_units == 0 ? augmented->pulls[k]
            : a == fit->arm
                ? -row_units(fit->study->arms[a].rows, first + i) / augmented->sampled_units
                : 0;
        parts[i] += (through_target - augmented->pulls[sample->count + k]) * residual;
    }
}

static void find_parts(const void *context, int a, int64_t first, int count,
                       double parts[PART_COUNT][BLOCK_ROWS]) {
    const Augmented *augmented = context;
    const ArmFit *fit = augmented->fit;
    const double inverse = 1 / share_scale(fit);
    const bool is_target_drawn = fit->study->options->interval == INTERVAL_POPULATION &&
                                 augmented->sampled_units == 0 &&
                                 fit->study->arms[a].target_share > 0;
    weigh_rows(fit, a, first, count, parts[PART_TARGET], parts[PART_SHARE]);
    for (int i = 0; i < count; i++) {
        const double share = parts[PART_SHARE][i] *= inverse,
                     target = parts[PART_TARGET][i] *= inverse;
        const double residual = share > 0 ? own_residual(fit, first + i) : NAN;
        parts[PART_RESIDUAL][i] =
            isnan(residual) ? 0 : share * (residual - augmented->residual_mean);
        parts[PART_FIT][i] =
            is_target_drawn ? target * (fit->fits[a][first + i] - augmented->fit_mean) : 0;
    }
    if (!fit->study->meets_known_means || fit->lifts)
        add_pulls(augmented, a, first, count, parts[PART_RESIDUAL]);
}

// The weighted residuals measure the model's bias, with noise. Where the noise alone could give
// them they are shrunk, which moves the estimate by less than their standard error.
static Status find_kept_share(const Estimator *estimator, Augmented augmented, float *errors,
                              double *kept) {
    const ArmFit *fit = augmented.fit;
    const OutcomeSample *sample = fit->sample;
    for (int i = sample->starts[fit->arm]; i < sample->starts[fit->arm + 1]; i++)
        if (!isnan(augmented.models->responses[i]))
            augmented.sampled_units += sample->roots ? square(sample->roots[i]) : 1;
    double squares[SQUARE_COUNT];
    TRY(draws_sum(&estimator->draws, find_parts, &augmented, errors, squares));
    int curved = 0;
    for (int fold = 0; fold < sample->fold_count; fold++)
        curved += augmented.models->folds[fold].model.is_curved;
    const double signal = square(augmented.residual_mean),
                 noise = (2 * curved > sample->fold_count ? CURVED_SHRINKAGE : LINEAR_SHRINKAGE) *
                         squares[PART_RESIDUAL];
    *kept = signal > 0 ? signal / (signal + noise) : 1;
    return STATUS_OK;
}

static Clustering clustering_of(const Augmented *augmented, const double squares[SQUARE_COUNT]) {
    const double pairs = squares[PART_SHARE] - augmented->own_squares;
    return (Clustering){.pairs = pairs > 1e-3 * augmented->own_squares ? pairs : 0,
                        .clusters = 1 / squares[PART_SHARE],
                        .excess = squares[PART_RESIDUAL] - augmented->own_errors};
}

// The test rows' own noise: that of single rows, and what the rows of a cluster share.
static double noise_of_target(const Augmented *augmented, const double squares[SQUARE_COUNT]) {
    const Study *study = augmented->fit->study;
    const RowMatrix *rows = study->arms[augmented->fit->arm].rows;
    // A cell's units vary more than their mean does.
    const double variance =
        augmented->residual_variance *
        (study->has_cell_means ? (double)rows->counted_rows / (double)rows->rows.total : 1);
    if (study->known_means)
        return study->population > 0 ? variance / study->population : 0;
    const Clustering clustering = clustering_of(augmented, squares);
    const double shared =
        clustering.pairs > 0 ? clip(clustering.excess / clustering.pairs, 0, variance) : 0;
    return (variance - shared) * augmented->target_squares + shared * squares[PART_TARGET];
}

// What neither the weights nor the model have learned biases the estimate. Where the shift acts on
// the outcome through curves or rich terms, the part that was missed is to the part that was found
// about as the model's instability is to its variance. The weights have seen more rows than the
// sample holds.
static double bias_left(const Augmented *augmented, const ArmMean *mean) {
    const ArmFit *fit = augmented->fit;
    const OutcomeSample *sample = fit->sample;
    const int a = fit->arm;
    const double sampled = (sample->starts[a + 1] - sample->starts[a]) / share_scale(fit);
    double found = 0, instability = augmented->models->instability[a];
    for (int fold = 0; fold < sample->fold_count; fold++)
        found += augmented->models->folds[fold].curved_shifts[a] / (double)sample->fold_count;
    found = fabs(found) + fabs(fit->doubts->missed_shift);
    if (fit->study->arms[a].log_odds)
        found = mean->value - mean->unweighted;
    if (fit->doubts->is_boosted)
        instability = fit->doubts->instability;
    else
        found *= sqrt(sampled);
    const double explained = mean->weighted_variance - augmented->residual_variance;
    return BIAS_SHARE * found * (instability < explained ? instability / explained : 1);
}

static void restore_unit(const Response *response, ArmMean *mean) {
    double *const means[] = {&mean->value, &mean->weighted, &mean->unweighted, &mean->lifted};
    for (int k = 0; k < LENGTH_OF(means); k++)
        *means[k] = response->centre + response->scale * *means[k];
    mean->unit = response->scale;
    mean->residual_variance *= square(mean->unit);
    mean->more_variance *= square(mean->unit);
    mean->clustering.excess *= square(mean->unit);
    mean->weighted_variance *= square(mean->unit);
}

// The cap is Ionides's truncation, whose bias falls as fast as the standard error. The model covers
// what it cuts off.
static ArmFit arm_fit_of(const Estimator *estimator, const CrossFit *models, int a,
                         Doubts *doubts) {
    ArmFit fit = {estimator->job,  &estimator->sample,  estimator->study, &models->response, a,
                  estimator->fits, estimator->lifts[a], .doubts = doubts};
    const double rows = (double)represented_rows(fit.study->arms[a].rows);
    fit.cap = is_plain(&fit) ? NO_CAP : fmax(sqrt(rows), LEAST_CAP);
    return fit;
}

// Whether the weights show that the shift acts on the outcome through something that the model
// lacks. They then correct that only in part.
static bool has_missed_shift(const Augmented *augmented) {
    const ArmFit *fit = augmented->fit;
    const RowMatrix *rows = fit->study->arms[fit->arm].rows;
    const double error = sqrt(augmented->own_errors * design_effect_of(rows));
    return !fit->doubts->is_tried && !fit->study->known_means && fit->sample->fold_count > 1 &&
           rows->rows.total >= MIN_BOOSTED_ROWS &&
           fit->study->outcomes->count <= MAX_BOOSTED_OUTCOMES &&
           augmented->residual_variance > NOTHING_LEFT &&
           fabs(augmented->residual_shift) > BOOSTED_EFFECT * error;
}

// Predicts and refines, and takes the means. The arena owns the pulls.
static Status augment(const Estimator *estimator, Arena *arena, Augmented *augmented) {
    const ArmFit *fit = augmented->fit;
    const Arm *arm = &fit->study->arms[fit->arm];
    float *pulls = ARENA_ARRAY(arena, float, 2L * fit->sample->count);
    TRY(comm_agree(estimator->job->comm, arena_status(arena)));
    augmented->pulls = pulls;
    TRY(predict(estimator, augmented, pulls));
    if (!is_plain(fit))
        TRY(add_level_effects(fit));
    if (arm->weights && arm->log_odds)
        TRY(add_rich_fit(fit));
    find_means(augmented);
    if (!has_missed_shift(augmented))
        return STATUS_OK;
    fit->doubts->missed_shift = augmented->residual_shift;
    TRY(boost_residuals(fit, sqrt(augmented->residual_variance)));
    augmented->fit_mean = 0;
    find_means(augmented);
    return STATUS_OK;
}

static double doubt_of(const Augmented *augmented, const ArmMean *mean) {
    const ArmFit *fit = augmented->fit;
    return fit->doubts->variance + (is_plain(fit) ? 0 : square(bias_left(augmented, mean)));
}

static Status find_errors(const Estimator *estimator, const Augmented *augmented, float *errors,
                          ArmMean *mean) {
    const Study *study = estimator->study;
    double squares[SQUARE_COUNT];
    TRY(draws_sum(&estimator->draws, find_parts, augmented, errors, squares));
    mean->draws = 1 / squares[PART_SHARE], mean->target_draws = 1 / squares[PART_TARGET];
    mean->residual_variance = squares[PART_RESIDUAL];
    const uint64_t only_id = arm_frame(&study->arms[augmented->fit->arm])->only_cluster;
    mean->clustering = only_id ? (Clustering){.pairs = 1, .clusters = 1, .only_id = only_id}
                               : clustering_of(augmented, squares);
    // The rule is for a known mean, and overdoes it where one draw is much the heaviest.
    const double of_shares =
        squares[SHARE_FOURTH] > 0 ? square(squares[PART_SHARE]) / squares[SHARE_FOURTH] : 0;
    mean->dof = fmax(of_shares - 1, (mean->draws - 1) / 2);
    mean->weighted_variance *=
        squares[PART_SHARE] + (is_plain(augmented->fit) ? 0 : squares[PART_TARGET]);
    const bool has_test_rows = !study->arms[study->arm_count - 1].cells || study->known_means;
    if (study->options->interval == INTERVAL_ROWS && has_test_rows)
        mean->more_variance += noise_of_target(augmented, squares);
    return STATUS_OK;
}

static Status find_nothing(const Estimator *estimator, float *errors, ArmMean *mean) {
    mean->value = NAN;
    memset(errors, 0, estimator->draws.count * sizeof *errors);
    return STATUS_OK;
}

Status arm_mean_find(const Estimator *estimator, const CrossFit *models, int a, float *errors,
                     ArmMean *mean) {
    const RowMatrix *rows = estimator->study->arms[a].rows;
    Doubts doubts = {0};
    ArmFit fit = arm_fit_of(estimator, models, a, &doubts);
    find_plain_means(&fit, mean);
    if (isnan(mean->lifted))
        return find_nothing(estimator, errors, mean);
    SCOPED_ARENA(scratch);
    Augmented augmented = {.fit = &fit,
                           .models = models,
                           .finds_held_back = !models->response.outcome->is_share &&
                                              !fit.study->known_means && !is_plain(&fit)};
    TRY(augment(estimator, &scratch, &augmented));
    double kept = 1;
    if (!models->response.outcome->is_share) {
        mean->tail_index = tail_index(&fit);
        mean->events = events_find(&fit);
        const bool has_design_weights =
            rows->weights && (!rows->counted_rows || fit.study->has_cell_means);
        // What balanced clusters add to the residuals is no noise, and the model lacks it.
        if (!is_plain(&fit) && fit.sample->is_whole && !fit.study->known_means &&
            !has_design_weights && !fit.study->balances_clusters)
            TRY(find_kept_share(estimator, augmented, errors, &kept));
    }
    const bool is_constant = models->response.range[a][0] == models->response.range[a][1];
    mean->value = is_plain(&fit) || is_constant
                      ? mean->lifted
                      : augmented.fit_mean + kept * augmented.residual_mean;
    mean->shrinkage = (1 - kept) * augmented.residual_mean * models->response.scale;
    mean->held_back = augmented.held_back * models->response.scale;
    mean->more_variance = doubt_of(&augmented, mean);
    mean->doubt = sqrt(mean->more_variance) * models->response.scale;
    TRY(find_errors(estimator, &augmented, errors, mean));
    restore_unit(&models->response, mean);
    return STATUS_OK;
}

Status arm_quantile_find(const Estimator *estimator, const CrossFit *models, int a, double level,
                         Distribution *distribution, float *errors, ArmMean *mean) {
    Doubts doubts = {0};
    ArmFit fit = arm_fit_of(estimator, models, a, &doubts);
    find_plain_means(&fit, mean);
    if (isnan(mean->lifted))
        return find_nothing(estimator, errors, mean);
    SCOPED_ARENA(scratch);
    Augmented augmented = {.fit = &fit, .models = models};
    TRY(augment(estimator, &scratch, &augmented));
    mean->value = augmented.fit_mean + augmented.residual_mean;
    const double doubt = doubt_of(&augmented, mean);
    distribution_make(&fit, sqrt(augmented.residual_variance), distribution);
    distribution->fit.doubts = NULL;
    if (fit.study->known_means && !is_plain(&fit))
        distribution->known_gap = mean->value - mean->lifted;
    distribution_invert(distribution, 1, &level, &mean->value);
    augmented.density = fmax(distribution_predict(distribution, mean->value), 1e-300);
    const Response event = {models->response.outcome, RESPONSE_AT_MOST, .threshold = mean->value};
    fit.response = &event;
    augmented.fit_mean = 0;
    find_means(&augmented);
    mean->weighted = mean->unweighted = mean->lifted = NAN, mean->unit = 1;
    mean->weighted_variance = level * (1 - level);
    mean->more_variance = doubt * square(augmented.density);
    return find_errors(estimator, &augmented, errors, mean);
}
