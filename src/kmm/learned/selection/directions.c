// Variables that are weighted sums of the numbers, for shifts that bend along no single column.
#include "kmm/learned/selection/learner.h"

#include "base/order.h"
#include "solve/cholesky.h"

#include <cblas.h>
#include <lapacke.h>

enum { MAX_ORDER = MAX_SCREENED + 1, NEW_DIRECTIONS = 3, MIN_NUMBERS = 3 };

// Added to the numbers' correlations, so that no direction is a small difference of two columns.
static const double CORRELATION_RIDGE = 0.01;

// A leading coefficient is this many times the median one, and together they hold this share of the
// sum of squares.
static const double LEADING_HEIGHT = 2, LEADING_SHARE = 0.5;

// The screened numbers that have more than two values. Matrices have one more row, for a constant.
typedef struct {
    int count;
    int variables[MAX_SCREENED], features[MAX_SCREENED];
    double *weights, *responses; // [rows]
    double matrix[MAX_ORDER * MAX_ORDER], other[MAX_ORDER * MAX_ORDER], sums[MAX_ORDER];
    float tile[MAX_ORDER][TILE_ROWS], weighted[MAX_ORDER + 1][TILE_ROWS];
} Numbers;

static Status numbers_create(const Learner *learner, Arena *arena, Numbers **numbers) {
    Numbers *n = *numbers = ARENA_ARRAY(arena, Numbers, 1);
    TRY(arena_status(arena));
    n->weights = ARENA_ARRAY(arena, double, learner->rows.count);
    n->responses = ARENA_ARRAY(arena, double, learner->rows.count);
    return arena_status(arena);
}

// Those that are in the mix, or all if that is NULL.
static void list_numbers(const Learner *learner, const float *mix, Numbers *n) {
    n->count = 0;
    for (int j = 0; j < learner->searched; j++) {
        const int feature = learner->kernel->spec->variables[j].index;
        if (is_number(learner, j) && (!mix || mix[feature] != 0)) {
            n->variables[n->count] = j;
            n->features[n->count++] = feature;
        }
    }
}

static void fill_plain(const Learner *learner, const Numbers *n, int a, int count, float *plain) {
    const LearnedKernel *kernel = learner->kernel;
    const float *values = tile_values(learner->tile, n->variables[a]);
    const float mean = kernel_vector(kernel, VECTOR_MEAN)[n->features[a]],
                scale = kernel_vector(kernel, VECTOR_SCALE)[n->features[a]];
    const float limit = kernel->spec->plain_limit;
    for (int i = 0; i < count; i++)
        plain[i] = clip_float((values[i] - mean) * scale, limit);
}

// With z a row's plain features and a 1: matrix = Σ weight · z zᵀ, and n->sums = Σ response · z.
static void cross_products(const Learner *learner, Numbers *n, const double *weights,
                           double *matrix) {
    const int order = n->count + 1;
    float products[(MAX_ORDER + 1) * MAX_ORDER] = {0};
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        for (int i = 0; i < count; i++) {
            n->tile[n->count][i] = 1;
            n->weighted[n->count][i] = (float)weights[first + i];
            n->weighted[order][i] = (float)n->responses[first + i];
        }
        for (int a = 0; a < n->count; a++) {
            fill_plain(learner, n, a, (int)count, n->tile[a]);
            for (int i = 0; i < count; i++)
                n->weighted[a][i] = n->weighted[n->count][i] * n->tile[a][i];
        }
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, order + 1, order, (int)count, 1,
                    n->weighted[0], TILE_ROWS, n->tile[0], TILE_ROWS, 1, products, order);
    }
    for (int k = 0; k < order * order; k++)
        matrix[k] = products[k];
    for (int a = 0; a < order; a++)
        n->sums[a] = products[order * order + a];
}

static void add_ridge(const Numbers *n, double *matrix) {
    const int order = n->count + 1;
    for (int a = 0; a < order; a++)
        matrix[a * order + a] += CORRELATION_RIDGE * matrix[order * order - 1] + 1;
}

// Weighted least squares of response / weight on z, into n->sums.
static bool regress(const Learner *learner, Numbers *n, const double *weights) {
    const int order = n->count + 1;
    cross_products(learner, n, weights, n->matrix);
    add_ridge(n, n->matrix);
    return cholesky_solve_system(order, n->matrix, n->sums);
}

// As if every row's value of variable j were `change` higher.
static void displace(KernelSpec *spec, int j, float change) {
    Variable *variable = &spec->variables[j];
    variable->mean -= change;
    for (int k = 0; k < variable->size; k++)
        variable->knots[k] -= change;
    for (Term *term = spec->terms; term < spec->terms + spec->term_count; term++)
        for (Factor *f = term->factors; f < term->factors + term->factor_count; f++)
            if (f->variable == j && (f->shape == SHAPE_ABOVE || f->shape == SHAPE_NOT_ABOVE))
                f->parameter -= change;
}

// slopes[i] = the derivative of row i's log odds in variable j, over a span that smooths steps.
static Status find_slopes(Learner *learner, int j, double *slopes) {
    KernelSpec *spec = learner->kernel->spec;
    const Design *design = &learner->design;
    SCOPED_ARENA(scratch);
    float *raw = ARENA_ARRAY(&scratch, float, design->raw_size);
    TRY(arena_status(&scratch));
    design_raw_coefficients(design, learner->theta, raw);
    const float change = 0.2F / spec->variables[j].scale;
    for (int is_lower = 0; is_lower < 2; is_lower++) {
        displace(spec, j, is_lower ? -2 * change : change);
        for (int64_t first = 0, count; first < learner->rows.count; first += count) {
            count = tile_load(learner->tile, learner->rows, first);
            float scores[TILE_ROWS] = {0};
            for (int g = 0; g < design->term_count; g++)
                if (term_uses(&design->terms[g], j))
                    tile_add_scores(learner->tile, &design->terms[g],
                                    raw + design->layouts[g].first_raw, scores);
            for (int i = 0; i < count; i++)
                slopes[first + i] =
                    is_lower ? (slopes[first + i] - scores[i]) / (2 * change) : scores[i];
        }
    }
    displace(spec, j, change);
    return STATUS_OK;
}

// A Gauss–Newton step on the direction, with the terms on it held fixed.
static Status refine(Learner *learner, Numbers *n, int j) {
    float *mix =
        kernel_vector(learner->kernel, VECTOR_MIXES + learner->kernel->spec->variables[j].index);
    list_numbers(learner, mix, n);
    TRY(find_slopes(learner, j, n->responses));
    for (int64_t i = 0; i < learner->rows.count; i++) {
        n->weights[i] = learner->curvatures[i] * square(n->responses[i]);
        n->responses[i] *= learner->residuals[i];
    }
    if (!regress(learner, n, n->weights))
        return STATUS_OK;
    for (int a = 0; a < n->count; a++)
        mix[n->features[a]] += (float)n->sums[a];
    tile_forget(learner->tile, j);
    bin_variable(learner, j);
    return logistic_fit(learner);
}

Status refine_directions(Learner *learner) {
    const KernelSpec *spec = learner->kernel->spec;
    SCOPED_ARENA(scratch);
    Numbers *numbers;
    TRY(numbers_create(learner, &scratch, &numbers));
    for (int j = 0; j < learner->searched; j++)
        if (spec->variables[j].kind == VARIABLE_DIRECTION && variable_is_used(spec, j))
            TRY(refine(learner, numbers, j));
    return STATUS_OK;
}

// Most of a wide table's screened columns may owe their place to chance, and each would cost
// evidence. So if a few stand out and hold most of the direction, the rest are dropped.
static void keep_leading(int count, double *direction) {
    double sizes[MAX_ORDER], all = 0, of_leading = 0;
    for (int a = 0; a < count; a++)
        sizes[a] = fabs(direction[a]);
    const double least = LEADING_HEIGHT * select_value(sizes, count, count / 2);
    int leading = 0;
    for (int a = 0; a < count; a++) {
        all += square(direction[a]);
        of_leading += fabs(direction[a]) > least ? square(direction[a]) : 0;
        leading += fabs(direction[a]) > least;
    }
    for (int a = 0; a < count && leading > 1 && of_leading > LEADING_SHARE * all; a++)
        direction[a] = fabs(direction[a]) > least ? direction[a] : 0;
}

// Takes the place of the first unused direction after variable *j, or a new place.
static void set_direction(Learner *learner, const Numbers *n, double *direction, int *j) {
    KernelSpec *spec = learner->kernel->spec;
    if (learner->column_count > 2 * MAX_SCREENED)
        keep_leading(n->count, direction);
    double norm = 0;
    for (int a = 0; a < n->count; a++)
        norm += square(direction[a]);
    do
        ++*j;
    while (*j < learner->searched &&
           (spec->variables[*j].kind != VARIABLE_DIRECTION || variable_is_used(spec, *j)));
    const bool is_new = *j >= learner->searched;
    *j = is_new ? learner->searched : *j;
    if (!(norm > 1e-12 && norm < 1e30) || (is_new && spec->mix_count == MAX_MIXES))
        return;
    const Variable before = spec->variables[*j];
    const int mix = is_new ? spec->mix_count++ : before.index;
    for (int a = 0; a < n->count; a++)
        kernel_vector(learner->kernel, VECTOR_MIXES + mix)[n->features[a]] =
            (float)(direction[a] / sqrt(norm));
    spec->variables[*j] = (Variable){.kind = VARIABLE_DIRECTION, .index = mix};
    tile_forget(learner->tile, *j);
    if (!fit_variable(learner, *j))
        spec->variables[*j] = before;
    else if (is_new)
        spec->variable_count = ++learner->searched;
}

// The direction in which the log odds rise, and the two along which the residuals bend most (Li's
// principal Hessian directions).
Status find_directions(Learner *learner) {
    SCOPED_ARENA(scratch);
    Numbers *n;
    TRY(numbers_create(learner, &scratch, &n));
    list_numbers(learner, NULL, n);
    if (n->count < MIN_NUMBERS)
        return STATUS_OK;
    for (int64_t i = 0; i < learner->rows.count; i++)
        n->responses[i] = learner->curvatures[i] * learner->scores[i] + learner->residuals[i];
    int j = -1;
    if (regress(learner, n, learner->curvatures))
        set_direction(learner, n, n->sums, &j);
    cross_products(learner, n, learner->curvatures, n->other);
    add_ridge(n, n->other);
    cross_products(learner, n, learner->residuals, n->matrix);
    const int order = n->count + 1;
    double bends[MAX_ORDER];
    if (LAPACKE_dsygv(LAPACK_COL_MAJOR, 1, 'V', 'U', order, n->matrix, order, n->other, order,
                      bends) != 0)
        return STATUS_OK;
    for (int found = 1, low = 0, high = order - 1; found < NEW_DIRECTIONS; found++) {
        const int64_t strongest = -bends[low] > bends[high] ? low++ : high--;
        set_direction(learner, n, n->matrix + strongest * order, &j);
    }
    return STATUS_OK;
}
