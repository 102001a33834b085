// Variables that are weighted sums of the numbers, for shifts that bend along no single column.
#include "kmm/learned/selection/learner.h"

#include "solve/cholesky.h"

#include <cblas.h>
#include <lapacke.h>

enum { MAX_ORDER = MAX_SCREENED + 1, NEW_DIRECTIONS = 3, MIN_NUMBERS = 3 };

// Added to the numbers' correlations, so that no direction is a small difference of two columns.
static const double CORRELATION_RIDGE = 0.01;

// The screened numbers that have more than two values. Matrices have one more row, for a constant.
typedef struct {
    int count;
    int features[MAX_SCREENED];
    double *weights, *responses; // [rows]
    double matrix[MAX_ORDER * MAX_ORDER], other[MAX_ORDER * MAX_ORDER], sums[MAX_ORDER];
    float tile[TILE_ROWS][MAX_ORDER], weighted[TILE_ROWS][MAX_ORDER];
} Numbers;

static Status list_numbers(const Learner *learner, Arena *arena, Numbers **numbers) {
    Numbers *n = *numbers = ARENA_ARRAY(arena, Numbers, 1);
    TRY(arena_status(arena));
    n->weights = ARENA_ARRAY(arena, double, learner->rows.count);
    n->responses = ARENA_ARRAY(arena, double, learner->rows.count);
    for (int j = 0; j < learner->searched; j++) {
        const Variable *variable = &learner->kernel->spec->variables[j];
        if (variable->kind == VARIABLE_FEATURE && variable->size > 2)
            n->features[n->count++] = variable->index;
    }
    return arena_status(arena);
}

// With z a row's plain features and a 1: matrix = Σ weight · z zᵀ, and n->sums = Σ response · z.
static void cross_products(const Learner *learner, Numbers *n, const double *weights,
                           double *matrix) {
    const int order = n->count + 1, stride = padded(learner->kernel->width);
    float products[MAX_ORDER * MAX_ORDER] = {0};
    for (int a = 0; a < order; a++)
        n->sums[a] = 0;
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        const float *plain = tile_block(learner->tile, TERM_PLAIN);
        for (int64_t i = 0; i < count; i++) {
            for (int a = 0; a < order; a++) {
                n->tile[i][a] = a < n->count ? plain[i * stride + n->features[a]] : 1;
                n->weighted[i][a] = (float)weights[first + i] * n->tile[i][a];
                n->sums[a] += n->responses[first + i] * n->tile[i][a];
            }
        }
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, order, order, (int)count, 1,
                    n->tile[0], MAX_ORDER, n->weighted[0], MAX_ORDER, 1, products, order);
    }
    for (int k = 0; k < order * order; k++)
        matrix[k] = products[k];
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
    const float change = 0.2F / spec->variables[j].scale, moves[] = {change, -2 * change, change};
    for (int m = 0; m < LENGTH_OF(moves); m++) {
        double loss;
        displace(spec, j, moves[m]);
        TRY(logistic_evaluate(learner, &loss));
        for (int64_t i = 0; i < learner->rows.count && m < 2; i++)
            slopes[i] =
                m == 0 ? learner->scores[i] : (slopes[i] - learner->scores[i]) / (2 * change);
    }
    return STATUS_OK;
}

// A Gauss–Newton step on the direction, with the terms on it held fixed.
static Status refine(Learner *learner, Numbers *n, int j) {
    const Variable *variable = &learner->kernel->spec->variables[j];
    TRY(find_slopes(learner, j, n->responses));
    for (int64_t i = 0; i < learner->rows.count; i++) {
        n->weights[i] = learner->curvatures[i] * square(n->responses[i]);
        n->responses[i] *= learner->residuals[i];
    }
    if (!regress(learner, n, n->weights))
        return STATUS_OK;
    for (int a = 0; a < n->count; a++)
        kernel_vector(learner->kernel, VECTOR_MIXES + variable->index)[n->features[a]] +=
            (float)n->sums[a];
    bin_variable(learner, j);
    return logistic_fit(learner);
}

Status refine_directions(Learner *learner) {
    const KernelSpec *spec = learner->kernel->spec;
    SCOPED_ARENA(scratch);
    Numbers *numbers;
    TRY(list_numbers(learner, &scratch, &numbers));
    for (int j = 0; j < learner->searched; j++)
        if (spec->variables[j].kind == VARIABLE_DIRECTION && variable_is_used(spec, j))
            TRY(refine(learner, numbers, j));
    return STATUS_OK;
}

// Takes the place of the first unused direction after variable *j, or a new place.
static void set_direction(Learner *learner, const Numbers *n, const double *direction, int *j) {
    KernelSpec *spec = learner->kernel->spec;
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
    TRY(list_numbers(learner, &scratch, &n));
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
