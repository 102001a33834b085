#include "commands/kmm/shared_clusters.h"

#include "kmm/raking/raking.h"
#include "stats/distributions.h"
#include "stats/moments.h"

// Balancing the clusters disturbs the features' means, so the two are matched in turn.
enum { ROUNDS = 3, MAX_RAKED_FEATURES = 500 };

static const double MIN_EVIDENCE = 2;

// Shares that vary less than this, beside chance, were matched by design.
static const double MATCHED = 0.5;

// To be balanced: the most of the target in clusters that an arm lacks, and in those that the tally
// lacks; and the effective rows that an arm has in a usual cluster.
static const double MAX_UNCOVERED = 0.1, MAX_UNTALLIED = 0.01, MIN_ROWS = 4;

// Of the target, in clusters that the arm has too. With less, the clusters keep to one side.
static const double SOME_MIXED = 0.1;

static double share_in_arm(const Arm *arm, int64_t row) {
    return (arm->weights ? arm->weights[row] : row_weight(arm->rows, row)) /
           (double)arm->rows->rows.total;
}

static double share_in_target(const Arm *arm, int64_t row) {
    return arm->target_share * row_weight(arm->rows, row) / (double)arm->rows->rows.total;
}

typedef struct {
    const Arm *arms;
    int arm;
} OneArm;

// A cluster's share of the arm and of the target, and what chance gives the gap and the first.
enum { OWN, WANTED, GAP_VARIANCE, OWN_VARIANCE, SHARE_TERMS };

static void find_shares(const void *context, int table, int64_t row, double *terms) {
    const OneArm *one = context;
    const Arm *arm = &one->arms[table];
    const double units = fmax(row_units(arm->rows, row), 1);
    terms[OWN] = table == one->arm ? share_in_arm(arm, row) : 0;
    terms[WANTED] = share_in_target(arm, row);
    terms[GAP_VARIANCE] = square(terms[OWN] - terms[WANTED]) / units;
    terms[OWN_VARIANCE] = square(terms[OWN]) / units;
}

typedef struct {
    double *of;             // [1 + clusters][SHARE_TERMS]
    double covered, own;    // the target's and the arm's shares in the clusters that the arm has
    double dispersion, dof; // of the gaps, over what chance gives
    double rows;            // the harmonic mean, over the target, of the arm's effective rows
} Shares;

static Status measure_shares(const ClusteredArms *study, int a, Arena *arena, Shares *shares) {
    *shares = (Shares){0};
    TRY(tally_sum(&study->tally, find_shares, &(OneArm){study->arms, a}, SHARE_TERMS, arena,
                  &shares->of));
    double gaps = 0, variance = 0, squares = 0, inverse_rows = 0;
    for (int64_t c = 1; c <= study->tally.count; c++) {
        const double *sums = shares->of + c * SHARE_TERMS;
        gaps += square(sums[OWN] - sums[WANTED]);
        variance += sums[GAP_VARIANCE], squares += square(sums[GAP_VARIANCE]);
        if (sums[OWN] > 0) {
            shares->covered += sums[WANTED], shares->own += sums[OWN];
            inverse_rows += sums[WANTED] * sums[OWN_VARIANCE] / square(sums[OWN]);
        }
    }
    if (squares > 0 && inverse_rows > 0) {
        shares->dispersion = gaps / variance, shares->dof = square(variance) / squares;
        shares->rows = shares->covered / inverse_rows;
    }
    return STATUS_OK;
}

static Status match_shares(const ClusteredArms *study, int a, double *weights) {
    SCOPED_ARENA(scratch);
    Shares shares;
    TRY(measure_shares(study, a, &scratch, &shares));
    for (int64_t i = 0; i < study->arms[a].rows->rows.count && shares.covered > 0; i++) {
        const int64_t place = study->tally.places[a][i];
        const double *sums = shares.of + place * SHARE_TERMS;
        if (place > 0 && sums[OWN] > 0)
            weights[i] *= sums[WANTED] / sums[OWN] * shares.own / shares.covered;
    }
    return STATUS_OK;
}

static Status balance_arm(const Job *job, const ClusteredArms *study, int a, double bound,
                          double *weights) {
    const RowMatrix *rows = study->arms[a].rows;
    if (rows->width > MAX_RAKED_FEATURES)
        return match_shares(study, a, weights);
    SCOPED_ARENA(scratch);
    FeatureMoments *moments = ARENA_ARRAY(&scratch, FeatureMoments, rows->width);
    double *means = ARENA_ARRAY(&scratch, double, rows->width);
    RakingOutcome outcome = {.gaps = ARENA_ARRAY(&scratch, double, rows->width)};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    TRY(feature_moments(job->comm, rows, weights, moments));
    for (int k = 0; k < rows->width; k++)
        means[k] = moments[k].mean;
    const Raking raking = {
        .rows = rows, .targets = means, .start = weights, .bound = bound, .frees_conflicts = true};
    for (int round = 0; round < ROUNDS; round++) {
        if (round > 0)
            TRY(rake(job, &raking, weights, &outcome));
        TRY(match_shares(study, a, weights));
    }
    return STATUS_OK;
}

// Each promises something of the weights that this step would undo.
static const char *find_obstacle(const KmmArguments *arguments, const KmmPlan *plan) {
    return plan->kernel != KMM_LEARNED
               ? (plan->gaussian_reason ? plan->gaussian_reason : "--kernel gaussian")
           : arguments->balance == BALANCE_MEANS       ? "--balance means"
           : arguments->model                          ? "--save-model"
           : plan->min_ess > 0                         ? "--min-ess"
           : plan->bound < kmm_default_options().bound ? "--bound"
                                                       : NULL;
}

Status shared_clusters_balance(Job *job, const ClusteredArms *study, const KmmArguments *arguments,
                               const KmmPlan *plan, double *const *weights, SharedClusters *found) {
    *found = (SharedClusters){0};
    bool is_possible = true, may_be_uneven = false;
    for (int a = 0; a < study->tally.table_count; a++) {
        if (!weights[a])
            continue;
        SCOPED_ARENA(scratch);
        Shares shares;
        TRY(measure_shares(study, a, &scratch, &shares));
        const double untallied = shares.of[WANTED], own = study->arms[a].target_share;
        if (shares.covered - own * shares.own < SOME_MIXED * (1 - own) * (1 - untallied)) {
            is_possible = false;
            continue;
        }
        may_be_uneven |= shares.dispersion > MATCHED;
        found->is_uneven |=
            chi_square_evidence(shares.dof * shares.dispersion, shares.dof) > MIN_EVIDENCE;
        is_possible &= shares.covered >= 1 - MAX_UNCOVERED && untallied <= MAX_UNTALLIED &&
                       shares.rows >= MIN_ROWS;
    }
    found->name = may_be_uneven ? study->name : NULL;
    // Gaps that chance could give may still bias an effect, and closing them makes it more precise.
    if (!is_possible || !(arguments->treatment ? may_be_uneven : found->is_uneven))
        return STATUS_OK;
    found->obstacle = find_obstacle(arguments, plan);
    if (found->obstacle)
        return STATUS_OK;
    job_phase(job, "raking");
    for (int a = 0; a < study->tally.table_count; a++)
        if (weights[a])
            TRY(balance_arm(job, study, a, plan->bound, weights[a]));
    found->is_balanced = true;
    job_note(job,
             "the values of '%s' have unequal shares of the %s, so the weights balance them as "
             "well as the features; --cluster none leaves them as they are",
             study->name, arguments->treatment ? "arms" : "two tables");
    return STATUS_OK;
}

// An estimate's error is that of one side less that of the other.
typedef struct {
    const Arm *arms;
    int sides[2];
    double means[2];
    const Outcome *outcome;
    int column_count;
} Contrast;

// A cluster's gap and its weight on both sides; its rows that have the outcome, and their sum; and
// the gap and the sum of products among those.
enum { GAP, WEIGHT, KNOWN, SUM, KNOWN_GAP, PRODUCT, CONTRAST_TERMS };

static void find_contrast(const void *context, int table, int64_t row, double *terms) {
    const Contrast *contrast = context;
    const Arm *arm = &contrast->arms[table];
    const int side = table == contrast->sides[1];
    if (table != contrast->sides[side])
        return;
    terms[WEIGHT] = share_in_arm(arm, row);
    terms[GAP] = side ? -terms[WEIGHT] : terms[WEIGHT];
    const double value =
        arm->cells ? outcome_value(contrast->outcome, arm->cells + row * contrast->column_count)
                   : NAN;
    if (isnan(value) || row_weight(arm->rows, row) == 0)
        return;
    terms[KNOWN] = 1, terms[SUM] = value - contrast->means[side];
    terms[KNOWN_GAP] = terms[GAP], terms[PRODUCT] = terms[GAP] * terms[SUM];
}

// A score test in the manner of Mundlak's. If the features alone decide a row's side, the weights
// balance the mean outcome of the other rows of its cluster as they would a feature.
static Status measure_bias(const ClusteredArms *study, const Contrast *contrast,
                           ClusterBias *bias) {
    SCOPED_ARENA(scratch);
    double *all, total = 0, squares = 0, weight = 0, weights = 0, clusters = 0;
    TRY(tally_sum(&study->tally, find_contrast, contrast, CONTRAST_TERMS, &scratch, &all));
    for (int64_t c = 1; c <= study->tally.count; c++) {
        const double *s = all + c * CONTRAST_TERMS;
        double part = s[KNOWN] > 0 ? (s[GAP] - s[KNOWN_GAP]) * s[SUM] / s[KNOWN] : 0;
        part += s[KNOWN] > 1 ? (s[KNOWN_GAP] * s[SUM] - s[PRODUCT]) / (s[KNOWN] - 1) : 0;
        total += part, squares += square(part), clusters += part != 0;
        weight += s[WEIGHT], weights += square(s[WEIGHT]);
    }
    if (clusters < 3)
        return STATUS_OK;
    // The outcome model has mended what the features account for.
    const double scale = 2 / weight, gap = scale * total, mended = bias->estimate->imbalance;
    bias->bias = gap - clip(mended, fmin(gap, 0), fmax(gap, 0));
    bias->se = scale * sqrt(fmax(clusters * squares - square(total), 0) / (clusters - 1));
    bias->dof = fmin(square(weight) / weights, clusters) - 1;
    return STATUS_OK;
}

Status shared_clusters_measure(const ClusteredArms *study, const Outcomes *outcomes,
                               const Estimates *estimates, SharedClusters *found) {
    double highest = 0;
    for (int k = 0; k < estimates->count && found->name; k++) {
        const Estimate *e = &estimates->of[k];
        if (!isnan(e->quantile) || isnan(e->se) || isnan(e->value))
            continue;
        Contrast contrast = {
            study->arms, {0, 1}, {e->value, 0}, e->outcome, outcomes->column_count};
        if (estimates->are_effects) {
            contrast.sides[0] = e->arm_index, contrast.sides[1] = 0;
            contrast.means[0] = e->arm_means[1], contrast.means[1] = e->arm_means[0];
        }
        ClusterBias bias = {.estimate = e};
        TRY(measure_bias(study, &contrast, &bias));
        found->tests++;
        if (cluster_bias_score(bias) > highest)
            highest = cluster_bias_score(bias), found->worst = bias;
    }
    return STATUS_OK;
}
