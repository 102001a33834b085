// The closing step. Relevance determination drops a column that barely shifted, yet an outcome may
// depend on it, so every column gets terms of a small fixed variance: its mean, its spread, and the
// Gaussian kernel on all of them. Closing a share a of a chance gap removes 1 − (1 − a)² of that
// gap's part in an estimate's variance, and adds a² / n_eff to the weights' mean squared error. A
// variance of c / n_eff closes a = c / (1 + c) of a unit feature's gap, at any size.
#include "kmm/learned/selection/evidence.h"
#include "kmm/learned/selection/learner.h"

#include <float.h>
#include <stdlib.h>

// Each kind's c. The Gaussian term's features have small variances, so its c is large.
static const double MEANS_STRENGTH = 6, SPREADS_STRENGTH = 1, GAUSSIAN_STRENGTH = 30;

// The most Σ a² that a kind may spend. A wide table's gaps are closed less.
static const double MEANS_BUDGET = 25, SPREADS_BUDGET = 6;

static const double MAX_TIGHTENING = 16;

// Plain features scale an indicator by 2.
static const double INDICATOR_VARIANCE = 4;

enum { TERMS_ON_ALL_FEATURES = 3 };

static void add_variance(KernelSpec *spec, Term term, double variance) {
    int g = find_term(spec->terms, spec->term_count, &term);
    if (variance == 0 || (g < 0 && spec->term_count == MAX_TERMS))
        return;
    if (g < 0) {
        g = spec->term_count++;
        spec->terms[g] = term;
    }
    spec->terms[g].variance += (float)variance;
}

// The c, up to `wanted`, at which Σ a² over features of these variances stays within the budget.
static double affordable(double wanted, double budget, const double *variances, int count) {
    for (double c = wanted;; c *= 0.8) {
        double cost = 0;
        for (int k = 0; k < count; k++)
            cost += square(c * variances[k] / (1 + c * variances[k]));
        if (cost <= budget)
            return c;
    }
}

// The selection passes over a category of many levels, so its levels are fitted to the residuals.
// Among `rivals` such categories, chance favours some. Gives the variance that each level's
// indicator would have as a plain feature.
static Status fit_levels(const Learner *learner, int rivals, Term *term, double *variances) {
    const int size = term_width(learner->kernel, term);
    SCOPED_ARENA(scratch);
    double *scores = ARENA_ARRAY(&scratch, double, size),
           *information = ARENA_ARRAY(&scratch, double, size);
    TRY(arena_status(&scratch));
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        tile_add_sums(learner->tile, term, learner->residuals + first, scores);
        tile_add_sums(learner->tile, term, learner->curvatures + first, information);
    }
    const BestVariance best = best_variance(information, scores, size);
    if (size > MAX_DENSE_LEVELS && best.log_evidence > 1 + log(rivals)) {
        term->variance = term->fitted_variance = (float)best.variance;
        term->evidence = (float)best.log_evidence;
    }
    const double total = learner->information + DBL_MIN;
    for (int k = 0; k < size; k++)
        variances[k] = INDICATOR_VARIANCE * information[k] / total * (1 - information[k] / total);
    return STATUS_OK;
}

static int find_category(const KernelSpec *spec, int code_column) {
    for (int j = 0; j < spec->variable_count; j++)
        if (spec->variables[j].kind == VARIABLE_CATEGORY && spec->variables[j].index == code_column)
            return j;
    return -1;
}

// A term for each coded category while there is room. Those that passed the screening go first,
// since they differ most between the tables.
static int list_categories(KernelSpec *spec, const Encoder *encoder, Term terms[MAX_TERMS]) {
    const int screened = spec->variable_count,
              room = MAX_TERMS - TERMS_ON_ALL_FEATURES - spec->term_count;
    int count = 0;
    for (int is_second = 0; encoder && is_second < 2; is_second++) {
        for (int s = 0, code_column = -1; s < encoder->source_count && count < room; s++) {
            const SourceColumn *source = &encoder->sources[s];
            code_column += source->type == COLUMN_TEXT;
            int j = source->is_coded ? find_category(spec, code_column) : -1;
            if (is_second && source->is_coded && j < 0 && spec->variable_count < MAX_VARIABLES)
                spec->variables[j = spec->variable_count++] =
                    category_variable(source, code_column);
            if (j >= (is_second ? screened : 0))
                terms[count++] =
                    term_times((Term){0}, (Factor){.variable = j, .shape = SHAPE_LEVELS});
        }
    }
    return count;
}

static int fewest_levels_first(const void *left, const void *right, void *spec) {
    const Variable *variables = ((const KernelSpec *)spec)->variables;
    const int a = ((const Term *)left)->factors[0].variable,
              b = ((const Term *)right)->factors[0].variable;
    return variables[a].size != variables[b].size ? variables[a].size - variables[b].size : a - b;
}

// Shrinking each level's effect leaves every group of shifted levels short, and those errors add up
// in an estimate. So levels are matched nearly exactly once the signal in each exceeds its noise,
// where that adds little to the weights' own error.
static void tighten_levels(const Learner *learner) {
    KernelSpec *spec = learner->kernel->spec;
    const double information = learner->information;
    for (Term *term = spec->terms; term < spec->terms + spec->term_count; term++) {
        if (term->evidence <= 0 || !term_is_levels(term))
            continue;
        const double signal = term->variance * information / term_width(learner->kernel, term);
        term->variance *= (float)fmin(1 + square(signal) / 2, MAX_TIGHTENING);
    }
}

Status close_gaps(Learner *learner, const Encoder *encoder, double n_eff) {
    const LearnedKernel *kernel = learner->kernel;
    KernelSpec *spec = kernel->spec;
    Term categories[MAX_TERMS];
    const int category_count = list_categories(spec, encoder, categories);
    // The solve's Hessian has room for only the first.
    qsort_r(categories, category_count, sizeof *categories, fewest_levels_first, spec);
    int count = kernel->width;
    for (int g = 0; g < category_count; g++)
        count += term_width(kernel, &categories[g]);
    SCOPED_ARENA(scratch);
    double *of_means = ARENA_ARRAY(&scratch, double, count),
           *of_spreads = ARENA_ARRAY(&scratch, double, kernel->width);
    TRY(arena_status(&scratch));
    for (int k = 0; k < kernel->width; k++) {
        of_means[k] = square(kernel_vector(kernel, VECTOR_PLAIN_SIZE)[k]) * learner->spreads[k];
        of_spreads[k] = kernel_vector(kernel, VECTOR_BUMP_SIZE)[k] > 0;
    }
    for (int g = 0, at = kernel->width; g < category_count; g++) {
        TRY(fit_levels(learner, category_count, &categories[g], of_means + at));
        at += term_width(kernel, &categories[g]);
    }
    const double means = affordable(MEANS_STRENGTH, MEANS_BUDGET, of_means, count),
                 spreads = affordable(SPREADS_STRENGTH, SPREADS_BUDGET, of_spreads, kernel->width);
    // Beyond the sample's size, chance gaps are too small to be worth the Gaussian term's time.
    if (learner->has_all_training_rows)
        add_variance(spec, (Term){.kind = TERM_GAUSSIAN}, GAUSSIAN_STRENGTH / n_eff);
    add_variance(spec, (Term){.kind = TERM_PLAIN}, means / n_eff);
    add_variance(spec, (Term){.kind = TERM_BUMPS}, spreads / n_eff);
    for (int g = 0; g < category_count; g++)
        add_variance(spec, categories[g], INDICATOR_VARIANCE * means / n_eff);
    tighten_levels(learner);
    return STATUS_OK;
}
