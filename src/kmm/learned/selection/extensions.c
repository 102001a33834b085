// Proposes a parent times one more factor, as a tree grows a node. A parent is the constant, a term
// in use, or part of one. Histograms of the residuals score every variable's shapes and cuts.
#include "kmm/learned/selection/learner.h"

#include <string.h>

enum { MAX_PARENTS = 20, EXTENSIONS_PER_PARENT = 3, COARSE_BINS = 8, MAX_CROSSED_LEVELS = 24 };

// The log evidence that the main effects of a column in use are credited with.
static const double HEAD_START = 4;

// Σ residual · feature and Σ curvature · feature², over some rows.
typedef struct {
    float score, information;
} Sums;

// The rows where a parent is not 0.
typedef struct {
    Term term;
    int count;
    int *rows;
    Sums *sums;
} Parent;

static void evaluate_parent(const Learner *learner, Term term, Parent *parent) {
    parent->term = term;
    parent->count = 0;
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        const float *values = tile_product(learner->tile, &term)->value[0];
        for (int i = 0; i < count; i++) {
            parent->rows[parent->count] = (int)first + i;
            parent->sums[parent->count] =
                (Sums){(float)(learner->residuals[first + i] * values[i]),
                       (float)(learner->curvatures[first + i] * square(values[i]))};
            parent->count += values[i] != 0;
        }
    }
}

static Sums plus(Sums a, Sums b) {
    return (Sums){a.score + b.score, a.information + b.information};
}

// Returns the total. Four copies let rows in one bin be added without waiting for each other.
static Sums histogram(const Learner *learner, const Parent *parent, int variable,
                      Sums bins[FINE_BINS]) {
    Sums copies[FINE_BINS][4], total = {0};
    const int count = learner->bins[variable].count;
    const uint8_t *row_bins = bins_of(learner, variable);
    memset(copies, 0, count * sizeof *copies);
    for (int i = 0; i < parent->count; i++) {
        Sums *sums = &copies[row_bins[parent->rows[i]]][i & 3];
        *sums = plus(*sums, parent->sums[i]);
    }
    for (int b = 0; b < count; b++) {
        bins[b] = plus(plus(copies[b][0], copies[b][1]), plus(copies[b][2], copies[b][3]));
        total = plus(total, bins[b]);
    }
    return total;
}

// The 1 is a unit prior, which keeps a handful of rows from scoring highly.
static double chi_square(double score, double information) {
    return square(score) / (information + 1);
}

static double split_chi_square(Sums part, Sums total) {
    return chi_square(part.score, part.information) +
           chi_square(total.score - part.score, total.information - part.information) -
           chi_square(total.score, total.information);
}

typedef struct {
    Factor factor;
    double log_evidence;
} Extension;

static Extension best_cut(const Learner *learner, int j, const Sums *bins, Sums total) {
    const Bins *table = &learner->bins[j];
    const bool has_levels = is_category(learner, j);
    // With more levels than bins, the last bin is no level.
    const int count = table->count - (!has_levels || table->count == FINE_BINS);
    int best = 0;
    double best_chi_square = 0;
    Sums part = {0};
    for (int b = 0; b < count; b++) {
        part = has_levels ? bins[b] : plus(part, bins[b]);
        const double found = split_chi_square(part, total);
        best = found > best_chi_square ? b : best;
        best_chi_square = found > best_chi_square ? found : best_chi_square;
    }
    return (Extension){{j, has_levels ? SHAPE_IS : SHAPE_ABOVE, table->mapper.edges[best]},
                       chi_square_evidence(best_chi_square, 1)};
}

static double shape_evidence(const float *shape, int power, int count, const Sums *bins,
                             Sums total) {
    double score = 0, sum = 0, squares = 0;
    for (int b = 0; b < count; b++) {
        const double value = power == 2 ? square(shape[b]) : shape[b];
        score += bins[b].score * value;
        sum += bins[b].information * value;
        squares += bins[b].information * square(value);
    }
    const double mean = sum / (total.information + 1e-9);
    return chi_square_evidence(
        chi_square(score - mean * total.score, fmax(squares - mean * sum, 0)), 1);
}

// For any shape that is constant within `groups` runs of bins, or within each level.
static double group_evidence(int count, int groups, const Sums *bins, Sums total) {
    double sum = -chi_square(total.score, total.information), dof = -1;
    Sums group = {0};
    for (int b = 0; b < count; b++) {
        group = plus(group, bins[b]);
        if (b + 1 < count && count > groups &&
            group.information < total.information / (float)groups)
            continue;
        sum += chi_square(group.score, group.information);
        dof += group.information / (group.information + 1);
        group = (Sums){0};
    }
    return chi_square_evidence(sum, fmax(dof, 1));
}

static bool is_indicator(FactorShape shape) {
    return shape >= SHAPE_ABOVE && shape <= SHAPE_IS_NOT;
}

// Indicators come in pairs.
static Factor opposite(Factor factor) {
    factor.shape = SHAPE_ABOVE + ((factor.shape - SHAPE_ABOVE) ^ 1);
    return factor;
}

static void propose_cut(Learner *learner, Term parent, Extension cut) {
    propose(learner, term_times(parent, cut.factor), cut.log_evidence);
    if (parent.factor_count > 0)
        propose(learner, term_times(parent, opposite(cut.factor)), cut.log_evidence);
}

static void propose_main_effects(Learner *learner, const Parent *constant, int j) {
    const Bins *table = &learner->bins[j];
    const Term one = constant->term;
    Sums bins[FINE_BINS] = {0};
    const Sums total = histogram(learner, constant, j, bins);
    propose_cut(learner, one, best_cut(learner, j, bins, total));
    if (table->count <= 2)
        return;
    // Another shape may suit a column better than those in use, though it could add nothing to
    // them.
    const double head_start = variable_is_used(learner->kernel->spec, j) ? HEAD_START : 0;
    if (is_category(learner, j)) {
        if (table->count <= MAX_DENSE_LEVELS)
            propose(learner, term_times(one, (Factor){.variable = j, .shape = SHAPE_LEVELS}),
                    head_start + group_evidence(table->count, FINE_BINS, bins, total));
        return;
    }
    const Factor linear = {.variable = j, .shape = SHAPE_LINEAR};
    const double by_line = shape_evidence(table->linear, 1, table->count, bins, total);
    const double by_parabola = shape_evidence(table->linear, 2, table->count, bins, total);
    const double by_curve = group_evidence(table->count, COARSE_BINS, bins, total);
    propose(learner, term_times(one, linear), head_start + by_line);
    propose(learner, term_times(term_times(one, linear), linear), head_start + by_parabola);
    propose(learner, term_times(one, (Factor){.variable = j, .shape = SHAPE_SCORE}),
            head_start + shape_evidence(table->score, 1, table->count, bins, total));
    propose(learner, term_times(one, (Factor){j, SHAPE_CURVE, SMOOTH_LENGTH}),
            head_start +
                fmax(by_curve, shape_evidence(table->score, 2, table->count, bins, total)));
    propose(learner, term_times(one, (Factor){j, SHAPE_CURVE, WIGGLY_LENGTH}),
            head_start +
                fmax(by_curve, group_evidence(table->count, 2 * COARSE_BINS, bins, total)));
}

// The best cut, and the best of the other shapes.
typedef struct {
    Extension cut, other;
    double merit;
} Extensions;

static Extensions extend_by(const Learner *learner, const Parent *parent, int j) {
    const Bins *table = &learner->bins[j];
    Sums bins[FINE_BINS] = {0};
    const Sums total = histogram(learner, parent, j, bins);
    Extensions found = {.cut = best_cut(learner, j, bins, total)};
    if (table->count > 2 && !is_category(learner, j)) {
        const Extension sigmoid = {{.variable = j, .shape = SHAPE_SIGMOID},
                                   shape_evidence(table->sigmoid, 1, table->count, bins, total)};
        const Extension curve = {{j, SHAPE_CURVE, SMOOTH_LENGTH},
                                 group_evidence(table->count, COARSE_BINS, bins, total)};
        found.other = sigmoid.log_evidence >= curve.log_evidence ? sigmoid : curve;
    } else if (table->count > 3 && table->count <= MAX_CROSSED_LEVELS) {
        found.other = (Extension){{.variable = j, .shape = SHAPE_LEVELS},
                                  group_evidence(table->count, FINE_BINS, bins, total)};
    }
    // The best of many cuts gains this much by chance.
    found.merit = fmax(found.cut.log_evidence - log(table->count) / 2, found.other.log_evidence);
    return found;
}

static void propose_children(Learner *learner, const Parent *parent) {
    Extensions found[MAX_SEARCHED] = {0};
    for (int j = 0; j < learner->searched; j++)
        found[j] = extend_by(learner, parent, j);
    for (int taken = 0; taken < EXTENSIONS_PER_PARENT; taken++) {
        Extensions *best = found;
        for (int j = 1; j < learner->searched; j++)
            best = found[j].merit > best->merit ? &found[j] : best;
        propose_cut(learner, parent->term, best->cut);
        propose(learner, term_times(parent->term, best->other.factor), best->other.log_evidence);
        propose(learner, parent->term, best->cut.log_evidence);
        best->merit = -INFINITY;
    }
}

// Other shapes in the place of one factor of term g. For a cut, the term's own effect goes back
// into the residuals, and the cut is sought afresh.
static void propose_variants(Learner *learner, int g, int f, Parent *parent) {
    const Term *term = &learner->design.terms[g];
    const Factor factor = term->factors[f];
    const Term rest = without_factor(term, f);
    const Bins *table = &learner->bins[factor.variable];
    const double promise = fmin(term->evidence, 20);
    if (is_category(learner, factor.variable) || table->count <= 2)
        return;
    if (rest.factor_count > 0 && !is_indicator(factor.shape))
        propose(learner, term_times(rest, (Factor){factor.variable, SHAPE_CURVE, SMOOTH_LENGTH}),
                promise);
    evaluate_parent(learner, rest, parent);
    Sums bins[FINE_BINS] = {0}, total = {0};
    histogram(learner, parent, factor.variable, bins);
    const float effect = (float)learner->theta[learner->design.layouts[g].first];
    const float *shape = factor.shape == SHAPE_LINEAR  ? table->linear
                         : factor.shape == SHAPE_SCORE ? table->score
                                                       : table->sigmoid;
    for (int b = 0; b < table->count; b++) {
        const bool is_inside =
            (table->mapper.edges[b] > factor.parameter) == (factor.shape == SHAPE_ABOVE);
        bins[b].score += effect * bins[b].information *
                         (is_indicator(factor.shape) ? (float)is_inside : shape[b]);
        total = plus(total, bins[b]);
    }
    propose_cut(learner, rest,
                (Extension){best_cut(learner, factor.variable, bins, total).factor, promise});
}

typedef struct {
    int count;
    Term terms[MAX_PARENTS];
} Parents;

static void add_parent(Parents *parents, Term term) {
    bool is_fit =
        term.factor_count > 0 && term.factor_count < MAX_FACTORS && parents->count < MAX_PARENTS;
    for (int f = 0; f < term.factor_count; f++)
        is_fit &= !has_many_features(term.factors[f].shape);
    if (is_fit && find_term(parents->terms, parents->count, &term) < 0)
        parents->terms[parents->count++] = term;
}

// The terms are in order of their evidence.
static void list_parents(const KernelSpec *spec, Parents *parents) {
    for (const Term *term = spec->terms; term < spec->terms + spec->term_count; term++) {
        add_parent(parents, *term);
        for (int f = 0; f < term->factor_count; f++) {
            add_parent(parents, without_factor(term, f));
            if (is_indicator(term->factors[f].shape))
                add_parent(parents,
                           term_times(without_factor(term, f), opposite(term->factors[f])));
        }
    }
}

Status propose_extensions(Learner *learner) {
    SCOPED_ARENA(scratch);
    Parent parent = {.rows = ARENA_ARRAY(&scratch, int, learner->rows.count),
                     .sums = ARENA_ARRAY(&scratch, Sums, learner->rows.count)};
    TRY(arena_status(&scratch));
    evaluate_parent(learner, (Term){0}, &parent);
    for (int j = 0; j < learner->searched; j++)
        propose_main_effects(learner, &parent, j);
    Parents parents = {0};
    list_parents(learner->kernel->spec, &parents);
    for (int p = 0; p < parents.count; p++) {
        evaluate_parent(learner, parents.terms[p], &parent);
        propose_children(learner, &parent);
    }
    for (int g = 0; g < learner->design.term_count && g < MAX_PARENTS; g++)
        for (int f = 0;
             f < learner->design.terms[g].factor_count && learner->design.layouts[g].raw_size == 1;
             f++)
            propose_variants(learner, g, f, &parent);
    return STATUS_OK;
}
