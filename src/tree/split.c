#include "tree/split.h"

// A category's levels are sorted into so many groups by their residuals, each shrunk as if it had
// this much more curvature.
enum { LEVEL_GROUPS = 32 };
static const double LEVEL_RIDGE = 3;

static double shrunk(const SplitRule *rule, GradientSum sum) {
    const double residual = (double)sum.residual * rule->residual_step;
    return copysign(fmax(fabs(residual) - rule->lasso, 0), residual);
}

double leaf_value(const SplitRule *rule, GradientSum sum) {
    return shrunk(rule, sum) / ((double)sum.curvature * rule->curvature_step + rule->ridge);
}

static GradientSum plus(GradientSum a, GradientSum b) {
    return (GradientSum){a.residual + b.residual, a.curvature + b.curvature};
}

static GradientSum minus(GradientSum a, GradientSum b) {
    return (GradientSum){a.residual - b.residual, a.curvature - b.curvature};
}

// Twice the fall in the loss when each candidate's rows and the rest get a value each. The scores
// are never negative, so their bits are in the same order, and the largest is found in integers.
ISA_BODY void score_sides(const SplitRule *rule, const GradientSum *sides, int count,
                          GradientSum total, int *best, float *best_score) {
    const float lasso = (float)rule->lasso, ridge = (float)rule->ridge,
                least = (float)rule->min_curvature, to_residual = (float)rule->residual_step,
                to_curvature = (float)rule->curvature_step;
    union {
        float scores[BYTE_BINS];
        int32_t bits[BYTE_BINS];
    } found;
#pragma omp simd
    for (int k = 0; k < count; k++) {
        const float a = fabsf((float)sides[k].residual * to_residual) - lasso,
                    b = fabsf((float)(total.residual - sides[k].residual) * to_residual) - lasso,
                    p = (float)sides[k].curvature * to_curvature,
                    q = (float)(total.curvature - sides[k].curvature) * to_curvature;
        const float score = (a > 0 ? a * a : 0) / (p + ridge) + (b > 0 ? b * b : 0) / (q + ridge);
        found.scores[k] = (p < q ? p : q) >= least ? score : 0;
    }
    int32_t top = 0;
    for (int k = 0; k < count; k++)
        top = found.bits[k] > top ? found.bits[k] : top;
    int32_t first = BYTE_BINS;
    for (int k = 0; k < count; k++) {
        const int32_t place = found.bits[k] == top ? k : BYTE_BINS;
        first = place < first ? place : first;
    }
    *best = first;
    *best_score = found.scores[first];
}

ISA_VARIANTS(score_sides,
             (const SplitRule *rule, const GradientSum *sides, int count, GradientSum total,
              int *best, float *best_score),
             (rule, sides, count, total, best, best_score))

// These two give the fall in the loss under the best candidate, or 0 if none is allowed.
static double second_order_gain(const SplitRule *rule, const GradientSum *sides, int count,
                                GradientSum total, int *best) {
    float score;
    ISA_VARIANT(rule->isa, score_sides)(rule, sides, count, total, best, &score);
    return score > 0 ? (score - shrunk(rule, total) * leaf_value(rule, total)) / 2 : 0;
}

static double log_likelihood(const double *n_log_n, GradientSum sum) {
    return n_log_n[sum.residual] + n_log_n[sum.curvature - sum.residual] - n_log_n[sum.curvature];
}

static double binomial_gain(const SplitRule *rule, const GradientSum *sides, int count,
                            GradientSum total, int *best) {
    const double unsplit = log_likelihood(rule->n_log_n, total);
    const int64_t least = (int64_t)ceil(rule->min_curvature);
    double top = unsplit;
    for (int k = 0; k < count; k++) {
        const GradientSum rest = minus(total, sides[k]);
        if (min_i64(sides[k].curvature, rest.curvature) < least)
            continue;
        const double found =
            log_likelihood(rule->n_log_n, sides[k]) + log_likelihood(rule->n_log_n, rest);
        if (found > top)
            top = found, *best = k;
    }
    return top - unsplit;
}

typedef struct {
    const SplitRule *rule;
    const GradientSum *histogram;
    int bins;
    GradientSum total;
    Split *best;
    bool has_improved;
} Search;

// The candidate that beats the best split so far, whose gain and sum it then sets; or -1.
static int try_sides(Search *search, const GradientSum *sides, int count, double price) {
    const SplitRule *rule = search->rule;
    int k = 0;
    const double fall = rule->n_log_n ? binomial_gain(rule, sides, count, search->total, &k)
                                      : second_order_gain(rule, sides, count, search->total, &k);
    const double gain = fall - rule->price - price;
    if (!(gain > search->best->gain))
        return -1;
    *search->best = (Split){.gain = gain, .sum = sides[k]};
    search->has_improved = true;
    return k;
}

static void try_thresholds(Search *search) {
    const int missing = search->bins - 1;
    GradientSum sides[BYTE_BINS];
    for (int with_missing = 0; with_missing <= (search->histogram[missing].curvature > 0);
         with_missing++) {
        GradientSum sum = with_missing ? search->histogram[missing] : (GradientSum){0};
        for (int bin = 0; bin < missing; bin++)
            sides[bin] = sum = plus(sum, search->histogram[bin]);
        const int last = try_sides(search, sides, missing, search->rule->cut_price);
        for (int bin = 0; bin <= last; bin++)
            bin_set_add(&search->best->bins, bin);
        if (last >= 0 && with_missing)
            bin_set_add(&search->best->bins, missing);
    }
}

static void try_levels(Search *search) {
    const SplitRule *rule = search->rule;
    const int single = try_sides(search, search->histogram, search->bins, rule->cut_price);
    if (single >= 0)
        bin_set_add(&search->best->bins, single);
    const float mean = (float)((double)search->total.residual /
                               (double)max_i64(search->total.curvature, 1)),
                ridge = (float)(LEVEL_RIDGE / rule->curvature_step);
    float effects[BYTE_BINS], low = 0, high = 0, levels = 0;
    for (int bin = 0; bin < search->bins; bin++) {
        const float curvature = (float)search->histogram[bin].curvature,
                    inverse = 1 / (curvature + ridge);
        effects[bin] = ((float)search->histogram[bin].residual - mean * curvature) * inverse;
        low = effects[bin] < low ? effects[bin] : low;
        high = effects[bin] > high ? effects[bin] : high;
        levels += curvature * inverse;
    }
    if (!(high > low))
        return;
    GradientSum sides[LEVEL_GROUPS] = {0};
    int groups[BYTE_BINS];
    const float scale = (LEVEL_GROUPS - 0.5F) / (high - low);
    for (int bin = 0; bin < search->bins; bin++) {
        groups[bin] = (int)min_i64((int)((effects[bin] - low) * scale), LEVEL_GROUPS - 1);
        sides[groups[bin]] = plus(sides[groups[bin]], search->histogram[bin]);
    }
    for (int g = 1; g < LEVEL_GROUPS; g++)
        sides[g] = plus(sides[g], sides[g - 1]);
    const int last = try_sides(search, sides, LEVEL_GROUPS, rule->level_price * levels);
    for (int bin = 0; bin < search->bins && last >= 0; bin++)
        if (groups[bin] <= last)
            bin_set_add(&search->best->bins, bin);
}

static void take_lighter_side(const Search *search, bool is_category) {
    Split *best = search->best;
    const bool is_heavier = 2 * best->sum.curvature > search->total.curvature;
    BinSet bins = {0};
    for (int bin = 0; bin < search->bins; bin++) {
        const GradientSum sum = search->histogram[bin];
        const bool is_unknown =
            (is_category || bin == search->bins - 1) && sum.curvature == 0 && sum.residual == 0;
        if (bin_set_has(&best->bins, bin) != is_heavier && !is_unknown)
            bin_set_add(&bins, bin);
    }
    best->bins = bins;
    best->sum = is_heavier ? minus(search->total, best->sum) : best->sum;
}

bool find_split(const SplitRule *rule, const GradientSum *histogram, int bins, bool is_category,
                GradientSum total, Split *best) {
    // No split can gain more than is left, which is nothing in a pure leaf.
    if (rule->n_log_n && -log_likelihood(rule->n_log_n, total) <= rule->price + best->gain)
        return false;
    Search search = {rule, histogram, bins, total, best, false};
    if (is_category)
        try_levels(&search);
    else
        try_thresholds(&search);
    if (search.has_improved)
        take_lighter_side(&search, is_category);
    return search.has_improved;
}
