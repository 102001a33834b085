// A choice is held as the products under Goodnight's sweep operator, from which the gain of adding,
// dropping or exchanging a term can be read.
#include "estimate/model/selection.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

enum { MAX_CHOSEN = POOL_ROOM / 2, MAX_MOVES = 2 * MAX_CHOSEN, GIBBS_PASSES = 24 };

// Of a term with a variance of 1, in a response with a variance of 1.
static const double SLAB_VARIANCE = 0.05;

// The products come from float32 columns, and these keep their rounding out of the choice.
static const double MIN_NOISE = 1e-4, MIN_RIDGE = 1e-5;

// The plain terms' ridge is tried at powers of this.
static const double RIDGE_STEP = 1.5;

// Log odds below which a move is not worth its logarithm, and the share of the draws below which a
// term is left out.
static const double HOPELESS = -8, RARELY_CHOSEN = 0.06;

Status selection_create(Pool *pool, Arena *arena, Selection *selection) {
    const int64_t plain = pool->plain_count, size = pool->room - plain;
    *selection = (Selection){.pool = pool,
                             .noise = 1,
                             .plain_ridge = INFINITY,
                             .vectors = ARENA_ARRAY(arena, double, (plain * plain)),
                             .values = ARENA_ARRAY(arena, double, plain),
                             .rotated = ARENA_ARRAY(arena, double, (plain * size)),
                             .scaled = ARENA_ARRAY(arena, double, (plain * size)),
                             .swept = ARENA_ARRAY(arena, double, (size * size)),
                             .work = ARENA_ARRAY(arena, double, pool->room)};
    TRY(arena_status(arena));
    for (int64_t j = 0; j < plain; j++)
        memcpy(selection->vectors + j * plain, pool->gram + j * pool->room, plain * sizeof(double));
    const int order = pool->plain_count;
    if (order > 0 && LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', order, selection->vectors, order,
                                    selection->values) != 0)
        return FAIL("the outcome model's linear fit broke down");
    for (int k = 0; k < order; k++)
        selection->values[k] = fmax(selection->values[k], 0);
    return STATUS_OK;
}

// Place 0 is the response.
static PoolTerm *term_at(const Selection *s, int j) {
    return &s->pool->terms[s->pool->plain_count + j];
}

static double *row_of(const Selection *s, int j) {
    return s->swept + (int64_t)j * s->size;
}

static void sweep(const Selection *s, int j, bool is_adding) {
    double *pivots = memcpy(s->work, row_of(s, j), s->size * sizeof(double));
    const double inverse = 1 / pivots[j];
    cblas_dger(CblasRowMajor, s->size, s->size, -inverse, pivots, 1, pivots, 1, s->swept, s->size);
    for (int k = 0; k < s->size; k++)
        row_of(s, k)[j] = row_of(s, j)[k] = (is_adding ? inverse : -inverse) * pivots[k];
    row_of(s, j)[j] = -inverse;
    term_at(s, j)->is_chosen = is_adding;
}

static void flip(const Selection *s, int j) {
    sweep(s, j, !term_at(s, j)->is_chosen);
}

static void load(Selection *s) {
    const Pool *pool = s->pool;
    const int plain = pool->plain_count, size = s->size = pool->count - plain;
    s->slab_ridge = fmax(s->noise / SLAB_VARIANCE, MIN_RIDGE * pool->units);
    for (int j = 0; j < size; j++) {
        memcpy(row_of(s, j), pool->gram + (int64_t)(plain + j) * pool->room + plain,
               size * sizeof(double));
        row_of(s, j)[j] += s->slab_ridge;
    }
    if (plain > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, plain, size, plain, 1, s->vectors,
                    plain, pool->gram + plain, pool->room, 0, s->rotated, size);
    if (isfinite(s->plain_ridge)) {
        for (int64_t k = 0; k < plain; k++)
            for (int j = 0; j < size; j++)
                s->scaled[k * size + j] =
                    s->rotated[k * size + j] / (s->values[k] + s->plain_ridge);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, size, size, plain, -1, s->rotated,
                    size, s->scaled, size, 1, s->swept, size);
    }
    for (int j = 1; j < size; j++)
        if (term_at(s, j)->is_chosen)
            sweep(s, j, true);
}

// The log odds for a term that has this product with the residuals, and this with itself.
static double log_odds(const Selection *s, int j, double product, double own, double floor) {
    if (!(own > s->slab_ridge / 2))
        return -INFINITY;
    const double gain = square(product) / (2 * own * s->noise) - term_at(s, j)->price;
    return gain < floor ? gain : gain - log(fmax(own / s->slab_ridge, 1)) / 2;
}

static double margin_of(const Selection *s, int j, double floor) {
    const double *row = row_of(s, j);
    return term_at(s, j)->is_chosen ? log_odds(s, j, row[0] / row[j], -1 / row[j], floor)
                                    : log_odds(s, j, row[0], row[j], floor);
}

// That of an unchosen term, if the chosen term `out` were dropped.
static double margin_in_place(const Selection *s, int j, int out, double floor) {
    const double *row = row_of(s, out), share = row[j] / row[out];
    return log_odds(s, j, s->swept[j] - share * row[0], row_of(s, j)[j] - share * row[j], floor);
}

static int count_chosen(const Selection *s) {
    int count = 0;
    for (int j = 1; j < s->size; j++)
        count += term_at(s, j)->is_chosen;
    return count;
}

static bool is_full(const Selection *s) {
    return count_chosen(s) >= fmin(MAX_CHOSEN, s->pool->units / 10);
}

// Both make the best move of their kind, and return its gain; or 0 if none gains.
static double flip_best(const Selection *s) {
    const bool may_add = !is_full(s);
    double most = 1e-3;
    int best = 0;
    for (int j = 1; j < s->size; j++) {
        const double gain = term_at(s, j)->is_chosen ? -margin_of(s, j, -INFINITY)
                            : may_add                ? margin_of(s, j, most)
                                                     : 0;
        if (gain > most && isfinite(gain))
            most = gain, best = j;
    }
    if (best)
        flip(s, best);
    return best ? most : 0;
}

static double exchange_best(const Selection *s) {
    double most = 0.05;
    int best_out = 0, best_in = 0;
    for (int out = 1; out < s->size; out++) {
        if (!term_at(s, out)->is_chosen)
            continue;
        const double loss = margin_of(s, out, -INFINITY);
        for (int j = 1; j < s->size && isfinite(loss); j++) {
            const double gain =
                term_at(s, j)->is_chosen ? 0 : margin_in_place(s, j, out, loss + most) - loss;
            if (gain > most)
                most = gain, best_out = out, best_in = j;
        }
    }
    if (!best_out)
        return 0;
    flip(s, best_out);
    flip(s, best_in);
    return most;
}

// What the other terms' coefficients leave of the response, along each eigenvector.
static const double *rotated_residuals(const Selection *s) {
    for (int64_t k = 0; k < s->pool->plain_count; k++) {
        const double *row = s->rotated + k * s->size;
        s->work[k] = row[0];
        for (int j = 1; j < s->size; j++)
            s->work[k] -= row[j] * term_at(s, j)->coefficient;
    }
    return s->work;
}

static void choose_plain_ridge(Selection *s) {
    const double *products = rotated_residuals(s), units = s->pool->units;
    const double noise = s->noise * pool_cluster_effect(s->pool);
    s->plain_ridge = INFINITY, s->plain_evidence = 0;
    for (int step = 0; 10 * pow(RIDGE_STEP, -step) > MIN_RIDGE; step++) {
        const double ridge = 10 * pow(RIDGE_STEP, -step) * units;
        double evidence = 0;
        for (int k = 0; k < s->pool->plain_count; k++)
            evidence += (square(products[k]) / (s->values[k] + ridge) / noise -
                         log1p(s->values[k] / ridge)) /
                        2;
        if (evidence > s->plain_evidence)
            s->plain_ridge = ridge, s->plain_evidence = evidence;
    }
}

// Returns their degrees of freedom.
static double solve_plain(const Selection *s) {
    const int plain = s->pool->plain_count;
    const double *products = rotated_residuals(s);
    double dof = 0;
    for (int j = 0; j < plain; j++)
        s->pool->terms[j].coefficient = 0;
    for (int64_t k = 0; k < plain && isfinite(s->plain_ridge); k++) {
        const double inverse = 1 / (s->values[k] + s->plain_ridge);
        dof += s->values[k] * inverse;
        for (int j = 0; j < plain; j++)
            s->pool->terms[j].coefficient += s->vectors[k * plain + j] * products[k] * inverse;
    }
    return dof;
}

static void update_noise(Selection *s) {
    const double units = s->pool->units,
                 used = solve_plain(s) + count_chosen(s) + s->pool->rows->arm_count;
    s->noise = fmax(pool_find_residuals(s->pool) * units / fmax(units - used, 1), MIN_NOISE);
}

double selection_climb(Selection *s) {
    load(s);
    double gain = -s->plain_evidence;
    for (int move = 0; move < MAX_MOVES; move++) {
        double step = flip_best(s);
        step = step > 0 ? step : exchange_best(s);
        if (step == 0)
            break;
        gain += step;
    }
    for (int j = 1; j < s->size; j++) {
        PoolTerm *term = term_at(s, j);
        term->margin = margin_of(s, j, -INFINITY);
        term->coefficient = term->is_chosen ? s->swept[j] : 0;
    }
    update_noise(s);
    choose_plain_ridge(s);
    update_noise(s);
    return gain + s->plain_evidence;
}

// Draws the term that takes the place of a chosen one, which may be itself.
static void draw_exchange(const Selection *s, int out, Random *random) {
    const double own = margin_of(s, out, -INFINITY);
    double best = own - log(-log(random_uniform(random)));
    int in = out;
    for (int j = 1; j < s->size && isfinite(own); j++) {
        if (term_at(s, j)->is_chosen)
            continue;
        const double margin = margin_in_place(s, j, out, own + HOPELESS);
        const double drawn =
            margin > own + HOPELESS ? margin - log(-log(random_uniform(random))) : -INFINITY;
        if (drawn > best)
            best = drawn, in = j;
    }
    if (in == out)
        return;
    flip(s, out);
    flip(s, in);
}

static void draw_choice(const Selection *s, Random *random) {
    for (int j = 1; j < s->size; j++) {
        const double margin = margin_of(s, j, HOPELESS);
        const bool is_drawn = margin > HOPELESS && random_uniform(random) * (1 + exp(-margin)) < 1;
        if (isfinite(margin) && is_drawn != term_at(s, j)->is_chosen && !(is_drawn && is_full(s)))
            flip(s, j);
        if (term_at(s, j)->is_chosen)
            draw_exchange(s, j, random);
    }
}

void selection_average(Selection *s, Random *random, double *ridges) {
    const int plain = s->pool->plain_count;
    double shares[POOL_ROOM + 1] = {0}, variances[POOL_ROOM + 1] = {0};
    load(s);
    for (int j = 1; j < s->size; j++)
        term_at(s, j)->coefficient = 0;
    for (int pass = 0; pass < GIBBS_PASSES; pass++) {
        if (pass > 0)
            draw_choice(s, random);
        for (int j = 1; j < s->size; j++) {
            if (!term_at(s, j)->is_chosen)
                continue;
            shares[j] += 1.0 / GIBBS_PASSES;
            term_at(s, j)->coefficient += s->swept[j] / GIBBS_PASSES;
            variances[j] += (square(s->swept[j]) - s->noise * row_of(s, j)[j]) / GIBBS_PASSES;
        }
    }
    for (int j = 0; j < plain; j++)
        ridges[j] = s->plain_ridge;
    for (int j = 0; j < s->size; j++)
        ridges[plain + j] =
            shares[j] > 0 ? fmax(s->noise / (variances[j] * fmin(shares[j] / RARELY_CHOSEN, 1)),
                                 MIN_RIDGE * s->pool->units)
                          : INFINITY;
    solve_plain(s);
}

void selection_find_curves(const Selection *s) {
    const Pool *pool = s->pool;
    const int plain = pool->plain_count, n = pool->rows->rows.count;
    for (int64_t k = 0; k < plain; k++) {
        double product = 0;
        for (int j = 1; j < s->size; j++)
            product += s->rotated[k * s->size + j] * term_at(s, j)->coefficient;
        s->work[k] = product / (s->values[k] + 100 * MIN_RIDGE * pool->units);
    }
    memset(pool->residuals, 0, n * sizeof(float));
    for (int j = 0; j < pool->count; j++) {
        const double factor = j < plain ? -cblas_ddot(plain, s->vectors + j, plain, s->work, 1)
                                        : pool->terms[j].coefficient;
        cblas_saxpy(n, (float)factor, pool_column(pool, j), 1, pool->residuals, 1);
    }
}
