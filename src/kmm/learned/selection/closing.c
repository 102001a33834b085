// The closing step. Relevance determination drops a column that barely shifted, yet an outcome may
// depend on it, so every column gets terms of a small fixed variance: its mean, its spread, and the
// Gaussian kernel on all of them. Closing a share a of a chance gap removes 1 − (1 − a)² of that
// gap's part in an estimate's variance, and adds a² / n_eff to the weights' mean squared error. A
// variance of c / n_eff closes a = c / (1 + c) of a unit feature's gap, at any size.
#include "kmm/learned/selection/evidence.h"
#include "kmm/learned/selection/learner.h"

// Each kind's c. The Gaussian term's features have small variances, so its c is large.
static const double MEANS_STRENGTH = 6, SPREADS_STRENGTH = 1, GAUSSIAN_STRENGTH = 30;

// The most Σ a² that a kind may spend. A wide table's gaps are closed less.
static const double MEANS_BUDGET = 25, SPREADS_BUDGET = 6;

static const double MAX_TIGHTENING = 16;

static void add_variance(KernelOutline *outline, Term term, double variance) {
    int g = find_term(outline->terms, outline->term_count, &term);
    if (variance == 0 || (g < 0 && outline->term_count == MAX_TERMS))
        return;
    if (g < 0) {
        g = outline->term_count++;
        outline->terms[g] = term;
    }
    outline->terms[g].variance += (float)variance;
}

// The c, up to `wanted`, at which Σ a² over features of these variances stays within the budget.
static double affordable(double wanted, double budget, const float *sizes, const float *variances,
                         int count) {
    for (double c = wanted;; c *= 0.8) {
        double cost = 0;
        for (int k = 0; k < count; k++) {
            const double strength =
                c * (variances ? square(sizes[k]) * variances[k] : sizes[k] > 0);
            cost += square(strength / (1 + strength));
        }
        if (cost <= budget)
            return c;
    }
}

// A category of many levels is left out of the selection. Its levels are fitted to the residuals.
static Status fit_levels(const Learner *learner, Term *term) {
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
    if (best.log_evidence > 1) {
        term->variance = term->fitted_variance = (float)best.variance;
        term->evidence = (float)best.log_evidence;
    }
    return STATUS_OK;
}

// -1 when there is no room for it.
static int variable_of_category(KernelOutline *outline, Variable category) {
    for (int j = 0; j < outline->variable_count; j++)
        if (outline->variables[j].kind == VARIABLE_CATEGORY &&
            outline->variables[j].index == category.index)
            return j;
    if (outline->variable_count == MAX_VARIABLES || outline->term_count == MAX_TERMS)
        return -1;
    outline->variables[outline->variable_count] = category;
    return outline->variable_count++;
}

static Status close_categories(Learner *learner, const Encoder *encoder, double variance) {
    KernelOutline *outline = learner->kernel->outline;
    for (int s = 0, code_column = 0; encoder && s < encoder->source_count; s++) {
        const SourceColumn *source = &encoder->sources[s];
        code_column += source->type == COLUMN_TEXT;
        if (!source->is_coded)
            continue;
        const int j = variable_of_category(outline, category_variable(source, code_column - 1));
        if (j < 0)
            continue;
        Term levels = term_times((Term){0}, (Factor){.variable = j, .shape = SHAPE_LEVELS});
        TRY(fit_levels(learner, &levels));
        // Plain features scale an indicator by 2.
        add_variance(outline, levels, 4 * variance);
    }
    return STATUS_OK;
}

// Shrinking each level's effect leaves every group of shifted levels short, and those errors add up
// in an estimate. So levels are matched nearly exactly once the signal in each exceeds its noise,
// where that adds little to the weights' own error.
static void tighten_levels(const Learner *learner) {
    KernelOutline *outline = learner->kernel->outline;
    double information = 0;
    for (int64_t i = 0; i < learner->rows.count; i++)
        information += learner->curvatures[i];
    for (Term *term = outline->terms; term < outline->terms + outline->term_count; term++) {
        if (term->evidence <= 0 || term->factor_count != 1 ||
            term->factors[0].shape != SHAPE_LEVELS)
            continue;
        const double signal = term->variance * information / term_width(learner->kernel, term);
        term->variance *= (float)fmin(1 + square(signal) / 2, MAX_TIGHTENING);
    }
}

Status close_gaps(Learner *learner, const Encoder *encoder, double n_eff) {
    const LearnedKernel *kernel = learner->kernel;
    KernelOutline *outline = kernel->outline;
    const double means =
        affordable(MEANS_STRENGTH, MEANS_BUDGET, kernel_vector(kernel, VECTOR_PLAIN_SIZE),
                   learner->spreads, kernel->width);
    const double spreads = affordable(SPREADS_STRENGTH, SPREADS_BUDGET,
                                      kernel_vector(kernel, VECTOR_BUMP_SIZE), NULL, kernel->width);
    // Beyond the sample's size, chance gaps are too small to be worth the Gaussian term's time.
    if (learner->has_all_training_rows)
        add_variance(outline, (Term){.kind = TERM_GAUSSIAN}, GAUSSIAN_STRENGTH / n_eff);
    add_variance(outline, (Term){.kind = TERM_PLAIN}, means / n_eff);
    add_variance(outline, (Term){.kind = TERM_BUMPS}, spreads / n_eff);
    TRY(close_categories(learner, encoder, means / n_eff));
    tighten_levels(learner);
    return STATUS_OK;
}
