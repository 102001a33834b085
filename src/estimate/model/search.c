#include "estimate/model/search.h"

#include "base/top_items.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PARENTS = 1024,
    MAX_OFFERS = 4096,
    NEW_TERMS = POOL_ROOM * 3 / 8, // in a round
    MAX_PAIRS = 12,
    PAIR_ROWS = 512,
    PARENTS_IN_ROUND = 32,
    OFFERS_OF_COLUMN = 5,
    MAX_PARTNERS = 64, // columns that a term may be multiplied by in a round
};

// A factor is offered from this log likelihood on. The terms in hand may explain most of it but not
// its effect, so its real gain can be much larger.
static const double LEAST_GAIN = 3;

// A factor's price is the log of the choices that it was picked from. Neighbouring knots are nearly
// one choice. A term pays in full for its dearest factor, and this share for the others.
static const double KNOT_SHARE = 0.5, OTHER_FACTORS = 0.4;

// About what a term pays for its slab, which a design effect must raise too.
static const double SLAB_PRICE = 3;

typedef struct {
    OutcomeTerm term;
    int round; // when it was last tried, or 0
    int wanted_in;
    float score; // of its best offer then
} Parent;

typedef struct {
    int parent;
    OutcomeFactor factor;
    float score;
} Offer;

// Σ parent × residual and Σ parent², in a bin.
typedef float BinSums __attribute__((vector_size(8)));

struct TermSearch {
    const FitRows *rows;
    int round, parent_count, offer_count;
    Parent parents[MAX_PARENTS];
    Offer offers[MAX_OFFERS];
    int *uses, used_columns;   // by the chosen terms
    int *offered;              // of each column, in this round
    float *promise;            // of each column, from its best offer on its own
    int *listed, listed_count; // the columns that are tried
    BinSums *sums;
    float *values, *weighted;
    double noise, parent_price;
};

TermSearch *term_search_create(const Pool *pool, Arena *arena) {
    const Predictors *predictors = pool->rows->predictors;
    TermSearch *search = ARENA_ARRAY(arena, TermSearch, 1);
    if (!search)
        return NULL;
    search->rows = pool->rows;
    search->uses = ARENA_ARRAY(arena, int, predictors->count);
    search->offered = ARENA_ARRAY(arena, int, predictors->count);
    search->promise = ARENA_ARRAY(arena, float, predictors->count);
    search->listed = ARENA_ARRAY(arena, int, predictors->count);
    search->sums = ARENA_ARRAY(arena, BinSums, predictors->bin_count);
    search->values = ARENA_ARRAY(arena, float, pool->rows->rows.count);
    search->weighted = arena_alloc(arena, pool->plain_count, PAIR_ROWS * sizeof(float));
    return search;
}

// `own` is 1 if the term itself is among the column's uses.
static double factor_price(const TermSearch *search, OutcomeFactor factor, int own) {
    const Predictors *predictors = search->rows->predictors;
    const double choices = fmax(predictors->of[factor.column].bin_count - 2, 1);
    if (factor.column == predictors->arm_column)
        return log(choices);
    const double columns =
        search->uses[factor.column] > own ? search->used_columns : predictors->count;
    return log(columns) + (factor.kind == FACTOR_LINE || factor.kind == FACTOR_MISSING ? 0
                           : factor.kind >= FACTOR_IS ? log(choices)
                                                      : KNOT_SHARE * log(4 * choices));
}

static double term_price(const TermSearch *search, const OutcomeTerm *term, int own) {
    double sum = 0, dearest = 0;
    for (int f = 0; f < term->count; f++) {
        const double price = factor_price(search, term->factors[f], own);
        sum += price, dearest = fmax(dearest, price);
    }
    return dearest + OTHER_FACTORS * (sum - dearest);
}

static void count_uses(TermSearch *search, const Pool *pool) {
    memset(search->uses, 0, search->rows->predictors->count * sizeof(int));
    search->used_columns = 0;
    for (const PoolTerm *t = pool->terms; t < pool->terms + pool->count; t++) {
        const OutcomeFactor *factors = t->term.factors;
        for (int f = 0; f < t->term.count && t->is_chosen; f++)
            if (f == 0 || factors[f].column != factors[f - 1].column)
                search->used_columns += search->uses[factors[f].column]++ == 0;
    }
}

void price_terms(TermSearch *search, Pool *pool) {
    count_uses(search, pool);
    const double correlation =
        pool->cluster_size > 1 ? (pool_cluster_effect(pool) - 1) / (pool->cluster_size - 1) : 0;
    for (int j = first_candidate(pool); j < pool->count; j++) {
        PoolTerm *t = &pool->terms[j];
        t->price = (term_price(search, &t->term, t->is_chosen) + SLAB_PRICE) *
                       pool_design_effect(pool, j, correlation) -
                   SLAB_PRICE;
    }
}

static void want_parent(TermSearch *search, OutcomeTerm term) {
    int p = 0, stalest = 0;
    for (; p < search->parent_count && !terms_are_equal(&search->parents[p].term, &term); p++)
        stalest = search->parents[p].wanted_in < search->parents[stalest].wanted_in ? p : stalest;
    if (p == search->parent_count) {
        p = p < MAX_PARENTS ? search->parent_count++ : stalest;
        search->parents[p] = (Parent){.term = term};
    }
    search->parents[p].wanted_in = search->round;
}

static void list_parents(TermSearch *search, const Pool *pool) {
    const FitRows *rows = search->rows;
    const int arm_column = rows->predictors->arm_column;
    want_parent(search, (OutcomeTerm){0});
    for (int a = 0; a < rows->arm_count && arm_column >= 0; a++)
        want_parent(search, term_with((OutcomeTerm){0},
                                      (OutcomeFactor){(int16_t)arm_column, FACTOR_IS, (float)a}));
    for (const PoolTerm *t = pool->terms; t < pool->terms + pool->count; t++) {
        if (t->is_chosen && t->term.count < MAX_TERM_FACTORS)
            want_parent(search, t->term);
        for (int f = 0; f < t->term.count && t->is_chosen; f++)
            want_parent(search, term_without(t->term, f));
    }
}

// The constant comes first, then those never tried, and then the promising and the long untried.
static int next_parent(const TermSearch *search) {
    int best = -1;
    double most = -INFINITY;
    for (int p = 0; p < search->parent_count; p++) {
        const Parent *parent = &search->parents[p];
        const double urge = parent->term.count == 0 ? INFINITY
                            : parent->round == 0
                                ? 1e30 / parent->term.count
                                : fmin(parent->score, 10) + 2.0 * (search->round - parent->round);
        if (parent->wanted_in == search->round && parent->round < search->round && urge > most)
            most = urge, best = p;
    }
    return best;
}

// Returns the mean of parent² over the rows where it is not 0.
static double sum_bins(const TermSearch *search, const OutcomeTerm *parent,
                       const float *residuals) {
    const FitRows *rows = search->rows;
    const int columns = rows->predictors->count;
    const int *listed = search->listed, listed_count = search->listed_count;
    BinSums *sums = search->sums;
    for (int k = 0; k < listed_count; k++) {
        const Predictor *p = &rows->predictors->of[listed[k]];
        memset(sums + p->first_bin, 0, p->bin_count * sizeof *sums);
    }
    term_evaluate(parent, rows->rows, search->values);
    double squares = 0, count = 0;
    for (int64_t i = 0; i < rows->rows.count; i++) {
        if (search->values[i] == 0)
            continue;
        const float root = rows->roots ? rows->roots[i] : 1, value = search->values[i] * root;
        const BinSums pair = {value * residuals[i], value * value};
        const uint32_t *bins = rows->bins + i * columns;
#pragma GCC unroll 4
        for (int k = 0; k < listed_count; k++)
            sums[bins[listed[k]]] += pair;
        squares += pair[1], count += root * root;
    }
    return squares / fmax(count, 1);
}

// `fall` is in the sum of squares.
static void offer(TermSearch *search, int parent, OutcomeFactor factor, double fall) {
    const double gain = fall / (2 * search->noise);
    if (search->parents[parent].term.count == 0 && gain > search->promise[factor.column])
        search->promise[factor.column] = (float)gain;
    if (!(gain > LEAST_GAIN) || search->offer_count == MAX_OFFERS)
        return;
    const float score = (float)(gain - factor_price(search, factor, 0) - search->parent_price);
    search->offers[search->offer_count++] = (Offer){parent, factor, score};
    search->parents[parent].score = fmaxf(search->parents[parent].score, score);
}

// With w the parent's square, g its product with the residual and x a bin's value.
typedef struct {
    double w, wx, wxx, g, gx;
} BinMoments;

static void add_bin(BinMoments *m, BinSums sums, double x) {
    m->g += sums[0], m->gx += sums[0] * x;
    m->w += sums[1], m->wx += sums[1] * x, m->wxx += sums[1] * x * x;
}

// What a value of its own for some bins gains, beside the parent.
static double fall_of_part(double g, double w, BinMoments all, double least) {
    return w < least || all.w - w < least ? 0 : square(g - w * all.g / all.w) / (w - w * w / all.w);
}

static void try_number(TermSearch *search, int parent, int16_t c, BinMoments all, double least) {
    const Predictor *p = &search->rows->predictors->of[c];
    const BinSums *sums = search->sums + p->first_bin;
    const double mean = all.wx / all.w, level = all.g / all.w;
    const double line_own = all.wxx - all.wx * mean, line_product = all.gx - all.wx * level;
    const bool has_line = p->bin_count > 3 && line_own > 1e-4 * all.wxx;
    const double slope = has_line ? line_product / line_own : 0;
    offer(search, parent, (OutcomeFactor){c, FACTOR_LINE, 0}, slope * line_product);
    BinMoments above = {0};
    double falls[2] = {0};
    float knots[2] = {0};
    for (int bin = p->bin_count - 2; bin > 0; bin--) {
        add_bin(&above, sums[bin], p->values[bin]);
        if (sums[bin - 1][1] == 0 || above.w < least || all.w - above.w < least)
            continue;
        const double step = fall_of_part(above.g, above.w, all, least), knot = p->values[bin - 1];
        if (step > falls[0])
            falls[0] = step, knots[0] = p->edges[bin - 1];
        // The hinge, once the parent and its line are fitted.
        const double sum = above.wx - knot * above.w, with_x = above.wxx - knot * above.wx;
        const double squares = with_x - knot * sum, with_line = with_x - sum * mean;
        const double own = squares - sum * sum / all.w - with_line * with_line / line_own;
        const double product = above.gx - knot * above.g - sum * level - with_line * slope;
        if (has_line && own > 1e-4 * squares && square(product) > falls[1] * own)
            falls[1] = square(product) / own, knots[1] = (float)knot;
    }
    offer(search, parent, (OutcomeFactor){c, FACTOR_ABOVE, knots[0]}, falls[0]);
    if (falls[1] > 2 * search->noise)
        offer(search, parent, (OutcomeFactor){c, FACTOR_RISE, knots[1]},
              falls[1] + slope * line_product);
}

static void try_parent(TermSearch *search, int parent, const float *residuals) {
    const Predictors *predictors = search->rows->predictors;
    Parent *tried = &search->parents[parent];
    const double least = 2.5 * sum_bins(search, &tried->term, residuals);
    tried->round = search->round, tried->score = -10;
    search->parent_price = OTHER_FACTORS * term_price(search, &tried->term, 0);
    for (int k = 0; k < search->listed_count && least > 0; k++) {
        const int16_t c = (int16_t)search->listed[k];
        const Predictor *p = &predictors->of[c];
        const BinSums *sums = search->sums + p->first_bin, missing = sums[p->bin_count - 1];
        BinMoments all = {0};
        for (int bin = 0; bin < p->bin_count; bin++)
            add_bin(&all, sums[bin], p->values[bin]);
        offer(search, parent, (OutcomeFactor){c, FACTOR_MISSING, 0},
              fall_of_part(missing[0], missing[1], all, least));
        if (!p->is_category)
            try_number(search, parent, c, all, least);
        for (int bin = 0; p->is_category && bin < p->bin_count - 2; bin++)
            offer(search, parent, (OutcomeFactor){c, FACTOR_IS, p->edges[bin]},
                  fall_of_part(sums[bin][0], sums[bin][1], all, least));
    }
}

static int best_first(const void *left, const void *right) {
    const Offer *a = left, *b = right;
    return a->score != b->score     ? (a->score < b->score ? 1 : -1)
           : a->parent != b->parent ? a->parent - b->parent
                                    : factor_comes_before(b->factor, a->factor) -
                                          factor_comes_before(a->factor, b->factor);
}

// A factor was judged beside its parent, so the pool gets its other side and the parent too.
static void make_offers(TermSearch *search, Pool *pool, int end) {
    static const int16_t others[] = {[FACTOR_LINE] = FACTOR_LINE,
                                     [FACTOR_RISE] = FACTOR_FALL,
                                     [FACTOR_ABOVE] = FACTOR_BELOW,
                                     [FACTOR_IS] = FACTOR_IS_NOT,
                                     [FACTOR_MISSING] = FACTOR_MISSING};
    qsort(search->offers, search->offer_count, sizeof(Offer), best_first);
    memset(search->offered, 0, search->rows->predictors->count * sizeof(int));
    for (const Offer *o = search->offers; o < search->offers + search->offer_count; o++) {
        const OutcomeTerm parent = search->parents[o->parent].term;
        const int before = pool->count, column = o->factor.column;
        const bool is_arm = column == search->rows->predictors->arm_column;
        if (before >= end || search->offered[column] >= OFFERS_OF_COLUMN * (is_arm ? 3 : 1))
            continue;
        OutcomeFactor other = o->factor;
        other.kind = others[other.kind];
        pool_offer(pool, term_with(parent, o->factor));
        if (parent.count > 0 || other.kind == FACTOR_FALL)
            pool_offer(pool, term_with(parent, other));
        pool_offer(pool, parent);
        search->offered[column] += pool->count > before;
    }
}

static void offer_pairs(const TermSearch *search, Pool *pool) {
    const FitRows *rows = search->rows;
    const int plain = pool->plain_count, n = rows->rows.count;
    for (int first = 0; first < n; first += PAIR_ROWS) {
        const int count = (int)min_i64(PAIR_ROWS, n - first);
        float *residuals = memcpy(search->values, pool->residuals + first, count * sizeof(float));
        for (int i = 0; i < count && rows->roots; i++)
            residuals[i] /= rows->roots[first + i];
        for (int j = 0; j < plain; j++) {
            const float *column = pool_column(pool, j) + first;
            float *weighted = search->weighted + (int64_t)j * PAIR_ROWS;
#pragma omp simd
            for (int i = 0; i < count; i++)
                weighted[i] = column[i] * residuals[i];
        }
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, plain, plain, count, 1,
                    search->weighted, PAIR_ROWS, pool->columns + first, n, first > 0 ? 1.0F : 0,
                    pool->work, plain);
    }
    TopItems top = {.max = MAX_PAIRS};
    for (int a = 0; a < plain; a++) {
        for (int b = 0; b <= a; b++) {
            const double gain =
                square(pool->work[a * plain + b]) / (2 * search->noise * pool->units);
            if (gain > LEAST_GAIN + log(plain))
                top_items_offer(&top, a * plain + b, gain);
        }
    }
    for (int k = 0; k < top.count; k++) {
        const OutcomeTerm a = pool->terms[top.items[k] / plain].term,
                          b = pool->terms[top.items[k] % plain].term;
        pool_offer(pool, term_with(a, b.factors[0]));
    }
}

static int most_promising_first(const void *left, const void *right, void *promise) {
    const int a = *(const int *)left, b = *(const int *)right;
    const float x = ((const float *)promise)[a], y = ((const float *)promise)[b];
    return x != y ? (x < y ? 1 : -1) : a - b;
}

// The constant is tried with every column. In a wide table, the other parents are tried with the
// columns in use and those that then did best.
static void try_constant(TermSearch *search, const float *residuals) {
    const Predictors *predictors = search->rows->predictors;
    const int count = search->listed_count = predictors->count;
    for (int c = 0; c < count; c++) {
        search->listed[c] = c;
        search->promise[c] = search->uses[c] > 0 || c == predictors->arm_column ? INFINITY : 0;
    }
    try_parent(search, next_parent(search), residuals);
    if (count <= MAX_PARTNERS)
        return;
    qsort_r(search->listed, count, sizeof(int), most_promising_first, search->promise);
    search->listed_count = MAX_PARTNERS;
}

bool search_terms(TermSearch *search, Pool *pool, double noise, bool is_wide) {
    search->round++, search->offer_count = 0, search->noise = noise;
    count_uses(search, pool);
    list_parents(search, pool);
    try_constant(search, pool->residuals);
    int parent = next_parent(search);
    for (int tried = 1; parent >= 0 && tried < PARENTS_IN_ROUND; tried++) {
        try_parent(search, parent, pool->residuals);
        parent = next_parent(search);
    }
    pool_make_room(pool, NEW_TERMS);
    const int end = pool->count + NEW_TERMS;
    if (is_wide && pool->plain_count > 0)
        offer_pairs(search, pool);
    make_offers(search, pool, end);
    pool_update_gram(pool);
    return parent < 0 || search->parents[parent].round > 0;
}
