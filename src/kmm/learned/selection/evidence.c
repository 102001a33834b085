#include "kmm/learned/selection/evidence.h"

#include "solve/cholesky.h"
#include "solve/spectrum.h"

#include <cblas.h>
#include <string.h>

enum { MAX_SWEEPS = 6 };

// Log odds beyond about 3 √MAX_VARIANCE say only that the tables do not overlap.
static const double MIN_VARIANCE = 1e-6, MAX_VARIANCE = 30, CONSTANT_VARIANCE = 100;

// A change that raises the log evidence by less is not made.
static const double MIN_IMPROVEMENT = 0.1;

static double log_evidence(const double *information, const double *scores, int count, double v) {
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += square(scores[k]) * v / (1 + v * information[k]) - log1p(v * information[k]);
    return sum / 2;
}

// A grid, then halving steps: the function can have two peaks.
BestVariance best_variance(const double *information, const double *scores, int count) {
    enum { GRID_POINTS = 12, HALVINGS = 4 };
    double ratio = pow(MAX_VARIANCE / MIN_VARIANCE, 1.0 / (GRID_POINTS - 1));
    BestVariance best = {0};
    for (int i = 0; i < GRID_POINTS; i++) {
        const double v = MIN_VARIANCE * pow(ratio, i),
                     found = log_evidence(information, scores, count, v);
        best = found > best.log_evidence ? (BestVariance){v, found} : best;
    }
    for (int i = 0; i < HALVINGS && best.variance > 0; i++) {
        ratio = sqrt(ratio);
        const double tries[] = {best.variance / ratio, fmin(best.variance * ratio, MAX_VARIANCE)};
        for (int t = 0; t < LENGTH_OF(tries); t++) {
            const double found = log_evidence(information, scores, count, tries[t]);
            best = found > best.log_evidence ? (BestVariance){tries[t], found} : best;
        }
    }
    return best;
}

// With C the posterior covariance of the terms in use, S = H − H C H and q = b − H C b hold what
// each feature could still add.
typedef struct {
    const Design *design;
    const Costs *costs;
    int size;
    double *S, *q; // S is whole, not a triangle
    double variances[MAX_TERMS], evidence[MAX_TERMS], total;
    // The term that was looked at last, along the eigenvectors of its block of S.
    double *information, *scores;
    double *block, *vector, *rows, *work;
} Selection;

static void copy_block(Selection *s, int first, int size) {
    for (int64_t j = 0; j < size; j++)
        memcpy(s->block + j * size, s->S + (first + j) * s->size + first, size * sizeof(double));
    memcpy(s->vector, s->q + first, size * sizeof(double));
}

// Adds `change` to the variance of some features, by Woodbury's identity. False, with nothing
// changed, if rounding forbids it.
static bool change_variance(Selection *s, int first, int size, double change) {
    const int p = s->size;
    copy_block(s, first, size);
    for (int k = 0; k < size * size; k++)
        s->block[k] = change * s->block[k] + (k % (size + 1) == 0);
    if (!cholesky_factor_locally(size, s->block))
        return false;
    memcpy(s->rows, s->S + (int64_t)first * p, sizeof(double) * size * p);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, size, p, 1,
                s->block, size, s->rows, p);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, size, s->block, size,
                s->vector, 1);
    cblas_dgemv(CblasRowMajor, CblasTrans, size, p, -change, s->rows, p, s->vector, 1, 1, s->q, 1);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, p, p, size, -change, s->rows, p, s->rows,
                p, 1, s->S, p);
    return true;
}

typedef struct {
    double variance, improvement;
} Move;

// What term g costs beside the others in use.
static double cost_of(const Selection *s, int g) {
    const Term *terms = s->design->terms;
    double cost = s->costs->of_term[g];
    for (int f = 0; f < terms[g].factor_count; f++) {
        const int variable = terms[g].factors[f].variable;
        bool is_paid = false;
        for (int earlier = 0; earlier < f; earlier++)
            is_paid |= terms[g].factors[earlier].variable == variable;
        for (int other = 0; other < s->design->term_count && !is_paid; other++)
            is_paid = other != g && s->variances[other] > 0 && term_uses(&terms[other], variable);
        cost += is_paid ? 0 : s->costs->of_variable[variable];
    }
    return cost;
}

// The best variance for term g, given the others.
static Move best_move(Selection *s, int g) {
    const TermLayout *layout = &s->design->layouts[g];
    const double v = s->variances[g];
    copy_block(s, layout->first, layout->size);
    if (!spectrum_of(layout->size, s->block, s->information, s->vector, s->work))
        return (Move){.variance = v};
    for (int k = 0; k < layout->size; k++) {
        const double value = fmax(s->information[k], 0),
                     without_itself = 1 / fmax(1 - v * value, 1e-9);
        s->information[k] = value * without_itself;
        s->scores[k] = s->vector[k] * without_itself;
    }
    s->evidence[g] = log_evidence(s->information, s->scores, layout->size, v);
    const double cost = cost_of(s, g), now = v > 0 ? s->evidence[g] - cost : 0;
    const BestVariance best = best_variance(s->information, s->scores, layout->size);
    const double gain = best.log_evidence - cost;
    return gain > 0 ? (Move){best.variance, gain - now} : (Move){0, -now};
}

static bool make_move(Selection *s, int g, Move move) {
    const TermLayout *layout = &s->design->layouts[g];
    if (!change_variance(s, layout->first, layout->size, move.variance - s->variances[g]))
        return false;
    s->variances[g] = move.variance;
    s->evidence[g] = log_evidence(s->information, s->scores, layout->size, move.variance);
    s->total += move.improvement;
    return true;
}

static int largest(const double *values, int count) {
    int best = 0;
    for (int g = 1; g < count; g++)
        best = values[g] > values[best] ? g : best;
    return best;
}

// Greedy, but a term is looked at again only when it leads by its last improvement.
static bool sweep(Selection *s) {
    const int count = s->design->term_count;
    double improvements[MAX_TERMS] = {0};
    for (int g = 0; g < count; g++)
        improvements[g] = best_move(s, g).improvement;
    bool has_moved = false;
    for (int g = largest(improvements, count); improvements[g] > MIN_IMPROVEMENT;
         g = largest(improvements, count)) {
        const Move move = best_move(s, g);
        improvements[g] = move.improvement;
        if (move.improvement > MIN_IMPROVEMENT && largest(improvements, count) == g) {
            has_moved |= make_move(s, g, move);
            improvements[g] = 0;
        }
    }
    return has_moved;
}

static void start_empty(Selection *s, const double *hessian, const double *b) {
    const int64_t p = s->size;
    for (int64_t j = 0; j < p; j++)
        for (int64_t k = 0; k <= j; k++)
            s->S[j * p + k] = s->S[k * p + j] = hessian[j * p + k];
    memcpy(s->q, b, p * sizeof *b);
    memset(s->variances, 0, sizeof s->variances);
    s->total = 0;
    change_variance(s, 0, 1, CONSTANT_VARIANCE);
}

static void restore_terms(Selection *s, const double *variances) {
    for (int g = 0; g < s->design->term_count; g++) {
        if (variances[g] == 0)
            continue;
        best_move(s, g);
        if (make_move(s, g, (Move){.variance = variances[g]}))
            s->total += s->evidence[g] - cost_of(s, g);
    }
}

static void report(const Selection *s, Term *terms, double *theta) {
    theta[0] = CONSTANT_VARIANCE * s->q[0];
    for (int g = 0; g < s->design->term_count; g++) {
        const TermLayout *layout = &s->design->layouts[g];
        terms[g].variance = (float)s->variances[g];
        terms[g].evidence = (float)s->evidence[g];
        for (int k = layout->first; k < layout->first + layout->size; k++)
            theta[k] = s->variances[g] * s->q[k];
    }
}

Status select_terms(const Design *design, const double *hessian, const double *b,
                    const Costs *costs, Term *terms, double *theta, double *total, double *gain) {
    const int p = design->size;
    int widest = 1;
    double variances[MAX_TERMS] = {0};
    for (int g = 0; g < design->term_count; g++) {
        widest = (int)max_i64(widest, design->layouts[g].size);
        variances[g] = terms[g].variance;
    }
    SCOPED_ARENA(scratch);
    Selection s = {.design = design,
                   .costs = costs,
                   .size = p,
                   .S = arena_alloc(&scratch, p, p * sizeof(double)),
                   .q = ARENA_ARRAY(&scratch, double, p),
                   .block = arena_alloc(&scratch, widest, widest * sizeof(double)),
                   .vector = ARENA_ARRAY(&scratch, double, widest),
                   .information = ARENA_ARRAY(&scratch, double, widest),
                   .scores = ARENA_ARRAY(&scratch, double, widest),
                   .rows = arena_alloc(&scratch, widest, p * sizeof(double)),
                   .work = arena_alloc(&scratch, widest, SPECTRUM_WORK_PER_ROW * sizeof(double))};
    TRY(arena_status(&scratch));
    // Starting afresh lets one good term replace several that together hide its worth.
    const int starts = variances[largest(variances, design->term_count)] > 0 ? 2 : 1;
    *total = -INFINITY;
    for (int start = 0; start < starts; start++) {
        start_empty(&s, hessian, b);
        if (start == 1)
            restore_terms(&s, variances);
        const double before = s.total;
        for (int i = 0; i < MAX_SWEEPS && sweep(&s);)
            i++;
        if (start == 0 || s.total > *total)
            report(&s, terms, theta);
        *total = fmax(*total, s.total);
        *gain = *total - before;
    }
    return STATUS_OK;
}
