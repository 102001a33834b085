// A term is a mixture of small kernels on its cells: a trend, a spread, a step at each cut, a table
// of groups. Each is the prior of a shift in the log odds of being a training row. Where a sum d
// over the training rows has the variance V under permutation, and its effect the prior variance
// 1/c,
//
//     log Bayes factor = d² / 2(V + c) − log(1 + V/c) / 2
//
// so its exponent is that kernel's MMD², scaled. These approximations cost only power: the p-value
// comes from the permutations.
#include "mmd/aggregate/evidence.h"

#include "mmd/aggregate/tuning.h"
#include "stats/distributions.h"

// No permutation comes near this, and sums of factors stay finite.
static const double MAX_LOG_FACTOR = 80;

typedef struct {
    int cells, lanes, labellings;
    bool has_clusters, flips;
    const double *counts;
    double rows[MAX_BINS], total; // of both tables
    double train_share, variance; // of one row's label
    double *factors, prior;       // summed over the kernels so far
} Mixture;

static void add_factors(Mixture *m, double prior, const double *exponents, double penalty) {
    for (int p = 0; p < m->labellings; p++) {
        const double log_factor = exponents[p] - penalty;
        m->factors[p] +=
            prior * expf((float)(log_factor < MAX_LOG_FACTOR ? log_factor : MAX_LOG_FACTOR));
    }
    m->prior += prior;
}

// Scales the sums, about their mean, to the variance that they would have without clusters. Each
// kernel has its own design effect, or the columns that are alike within clusters would drown the
// others. Flips see no spread in a cell that a table happens to lack, so the observed sum is never
// scaled up.
static void remove_design_effect(const Mixture *m, double *sums, double mean, double variance) {
    if (!m->has_clusters)
        return;
    double squares = 0;
    for (int p = 0; p < m->labellings; p++)
        squares += square(sums[p] - mean);
    const double scale = 1 / sqrt(fmax(squares / m->labellings / variance, MIN_DESIGN_EFFECT));
    for (int p = 0; p < m->labellings; p++)
        sums[p] =
            mean + (sums[p] - mean) * (p < m->labellings - 1 || !m->flips ? scale : fmin(scale, 1));
}

// `squares` is the sum over all rows of the squared scores that were added up in `sums`.
static void add_sums(Mixture *m, double prior, double *sums, double squares) {
    if (squares < 1e-6)
        return;
    const double variance = m->variance * squares,
                 precision = variance / EXPECTED_CHI_SQUARE + MIN_PRECISION;
    const double slope = 0.5 / (variance + precision);
    remove_design_effect(m, sums, 0, variance);
    for (int p = 0; p < m->labellings; p++)
        sums[p] *= slope * sums[p];
    add_factors(m, prior, sums, log1p(variance / precision) / 2);
}

static void add_cell(const Mixture *m, int cell, double score, double *sums) {
    const double *counts = m->counts + cell * m->lanes;
#pragma omp simd
    for (int p = 0; p < m->labellings; p++)
        sums[p] += score * counts[p];
}

// Log odds that follow a score of the cells, whose range should be about 1 or more.
static void add_trend(Mixture *m, double prior, const double *scores) {
    double mean = 0, squares = 0, sums[MAX_LANES] = {0};
    for (int c = 0; c < m->cells; c++)
        mean += scores[c] * m->rows[c] / m->total;
    for (int c = 0; c < m->cells; c++) {
        if (m->rows[c] > 0)
            add_cell(m, c, scores[c] - mean, sums);
        squares += m->rows[c] * square(scores[c] - mean);
    }
    add_sums(m, prior, sums, squares);
}

// Log odds of their own for each group of neighbouring cells. NULL makes each cell a group.
static void add_table(Mixture *m, double prior, const int *groups) {
    int filled = 0;
    for (int c = 0; c < m->cells; c++)
        filled += m->rows[c] > 0;
    const double expected =
        EXPECTED_CHI_SQUARE + 2 * sqrt(groups ? fmin(filled, SMOOTH_GROUPS) : filled);
    const double precision = m->variance * m->total / expected + MIN_PRECISION;
    double exponents[MAX_LANES] = {0}, sums[MAX_LANES] = {0}, rows = 0, penalty = 0, typical = 0;
    for (int c = 0; c < m->cells; c++) {
        if (m->rows[c] > 0)
            add_cell(m, c, 1, sums);
        rows += m->rows[c];
        if (rows == 0 || (groups && c + 1 < m->cells && groups[c + 1] == groups[c]))
            continue;
        const double variance = m->variance * rows, slope = 0.5 / (variance + precision);
        remove_design_effect(m, sums, m->train_share * rows, variance);
#pragma omp simd
        for (int p = 0; p < m->labellings; p++) {
            exponents[p] += slope * square(sums[p] - m->train_share * rows);
            sums[p] = 0;
        }
        penalty += log1p(variance / precision) / 2;
        typical += variance * rows / m->total;
        rows = 0;
    }
    // The tables' sizes are fixed, which takes away one degree of freedom.
    add_factors(m, prior, exponents, penalty - log1p(typical / precision) / 2);
}

// One cell, of so many rows, against all others.
static void add_lone_cell(Mixture *m, double prior, const double *train_rows, double rows) {
    double sums[MAX_LANES];
    for (int p = 0; p < m->labellings; p++)
        sums[p] = train_rows[p] - m->train_share * rows;
    add_sums(m, prior, sums, rows * (1 - rows / m->total));
}

// A step above each bin, among the cells that are present. Steps near the median are the likeliest.
static void add_steps(Mixture *m, double prior) {
    const double present = m->total - m->rows[MISSING_BIN], *train_missing = m->counts;
    double shares[MAX_BINS] = {0}, odds = 0, rows = 0, train_below[MAX_LANES] = {0},
           sums[MAX_LANES];
    for (int c = 1; c < m->cells; c++) {
        rows += m->rows[c];
        shares[c] = m->rows[c] > 0 ? rows / present : 0;
        odds += sqrt(shares[c] * (1 - shares[c]));
    }
    for (int c = 1; c < m->cells && odds > 0; c++) {
        const double spread = shares[c] * (1 - shares[c]);
        if (spread == 0)
            continue;
        add_cell(m, c, 1, train_below);
        for (int p = 0; p < m->labellings; p++)
            sums[p] = train_below[p] - shares[c] * (m->train_share * m->total - train_missing[p]);
        add_sums(m, prior * sqrt(spread) / odds, sums, present * spread);
    }
}

static void mix_number(Mixture *m) {
    double ranks[MAX_BINS], trend[MAX_BINS] = {0}, spread[MAX_BINS] = {0}, mean_spread = 0;
    int groups[MAX_BINS] = {[MISSING_BIN] = -1};
    middle_ranks(m->cells, m->rows, ranks);
    for (int c = 1; c < m->cells; c++) {
        trend[c] = normal_score(ranks[c]);
        spread[c] = fmin(square(trend[c]), 5);
        mean_spread += spread[c] * m->rows[c] / fmax(m->total - m->rows[MISSING_BIN], 1);
        groups[c] = (int)(ranks[c] * SMOOTH_GROUPS);
    }
    trend[MISSING_BIN] = 0, spread[MISSING_BIN] = mean_spread;
    add_trend(m, NUMBER_PRIOR.trend, trend);
    add_trend(m, NUMBER_PRIOR.spread, spread);
    add_steps(m, NUMBER_PRIOR.steps);
    add_table(m, NUMBER_PRIOR.smooth_table, groups);
    add_table(m, NUMBER_PRIOR.table, NULL);
    add_lone_cell(m, NUMBER_PRIOR.missing, m->counts, m->rows[MISSING_BIN]);
}

static void mix_category(Mixture *m) {
    add_table(m, CATEGORY_PRIOR.table, NULL);
    for (int c = 0; c < m->cells; c++)
        add_lone_cell(m, CATEGORY_PRIOR.one_level * m->rows[c] / m->total, m->counts + c * m->lanes,
                      m->rows[c]);
}

static void mix_pair(Mixture *m, const ColumnBins *first, const ColumnBins *second) {
    // A number's scores reach ±3/8.
    double products[MAX_BINS] = {0};
    for (int c = 0; c < m->cells; c++)
        products[c] = 4 * first->group_scores[c / GROUPS] * second->group_scores[c % GROUPS];
    add_trend(m, PAIR_PRIOR.product, products);
    add_table(m, PAIR_PRIOR.table, NULL);
}

void term_evidence(const BinnedTables *tables, const Relabelling *round, const TestedColumns *term,
                   const double *counts, double *factors) {
    const double total = (double)(round->n_train + round->n_test),
                 share = (double)round->n_train / total;
    Mixture m = {.cells = term->cell_count,
                 .lanes = lane_count(round),
                 .labellings = observed_lane(round) + 1,
                 .has_clusters = round->deal != NULL,
                 .flips = round->deal && round->deal->flips,
                 .counts = counts,
                 .total = total,
                 .train_share = share,
                 .variance = share * (1 - share),
                 .factors = factors};
    for (int c = 0; c < m.cells; c++)
        m.rows[c] = counts[c * m.lanes + observed_lane(round) + 1];
    memset(factors, 0, m.labellings * sizeof *factors);
    const ColumnBins *first = &tables->columns[term->columns[0]];
    if (term->order == 3)
        add_lone_cell(&m, 1, counts, m.rows[0]);
    else if (term->order == 2)
        mix_pair(&m, first, &tables->columns[term->columns[1]]);
    else
        (first->is_number ? mix_number : mix_category)(&m);
    for (int p = 0; p < m.labellings; p++)
        factors[p] = m.prior > 0 ? factors[p] / m.prior : 1;
}
