// Proposes interactions of columns that show nothing by themselves: smooth products of two or
// three, and whole surfaces over two.
#include "kmm/learned/selection/learner.h"

#include "stats/cross_table.h"

#include <cblas.h>

enum {
    CHUNK_ROWS = 512,
    MAX_IN_TRIPLES = 16,
    MAX_IN_SURFACES = 20,
    MAX_GROUPS = 16, // along one side of a surface's histogram
    NUMBER_GROUPS = 5,
    MAX_SURFACE_SIZE = 128,
};

typedef struct {
    int count;
    int variables[MAX_SEARCHED];
} VariableList;

// Those in use come first, then those of more than two values, each in the order of the screening.
static VariableList list_variables(const Learner *learner, bool with_categories) {
    const KernelSpec *spec = learner->kernel->spec;
    VariableList list = {0};
    for (int rank = 0; rank < 3; rank++) {
        for (int j = 0; j < learner->searched; j++) {
            const int bins = learner->bins[j].count;
            const bool is_used = variable_is_used(spec, j);
            const bool is_fit = is_category(learner, j)
                                    ? with_categories && bins <= MAX_GROUPS
                                    : is_used || spec->variables[j].kind == VARIABLE_FEATURE;
            if (is_fit && rank == (is_used ? 0 : bins > 2 ? 1 : 2))
                list.variables[list.count++] = j;
        }
    }
    return list;
}

// For products of sigmoids s: [0] holds Σ residual · s_a s_b and [1] Σ curvature · (s_a s_b)².
typedef struct {
    float sigmoids[2][MAX_SEARCHED][CHUNK_ROWS], weighted[MAX_SEARCHED][CHUNK_ROWS];
    float pairs[2][MAX_SEARCHED][MAX_SEARCHED];
    float triples[2][MAX_IN_TRIPLES][MAX_SEARCHED][MAX_SEARCHED];
} Products;

static void add_products(Products *p, int power, const float *weights, int variables, int rows,
                         float sums[MAX_SEARCHED][MAX_SEARCHED]) {
    for (int a = 0; a < variables; a++)
        for (int i = 0; i < rows; i++)
            p->weighted[a][i] = weights[i] * p->sigmoids[power][a][i];
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, variables, variables, rows, 1,
                p->weighted[0], CHUNK_ROWS, p->sigmoids[power][0], CHUNK_ROWS, 1, sums[0],
                MAX_SEARCHED);
}

static void add_chunk(const Learner *learner, const VariableList *list, int64_t first, int rows,
                      Products *p) {
    for (int a = 0; a < list->count; a++) {
        const float *sigmoid = learner->bins[list->variables[a]].sigmoid;
        const uint8_t *bins = bins_of(learner, list->variables[a]) + first;
        for (int i = 0; i < rows; i++) {
            p->sigmoids[0][a][i] = sigmoid[bins[i]];
            p->sigmoids[1][a][i] = sigmoid[bins[i]] * sigmoid[bins[i]];
        }
    }
    for (int power = 0; power < 2; power++) {
        float weights[CHUNK_ROWS], with_third[CHUNK_ROWS];
        for (int i = 0; i < rows; i++)
            weights[i] = (float)(power ? learner->curvatures : learner->residuals)[first + i];
        add_products(p, power, weights, list->count, rows, p->pairs[power]);
        for (int c = 2; c < list->count && c < MAX_IN_TRIPLES; c++) {
            for (int i = 0; i < rows; i++)
                with_third[i] = weights[i] * p->sigmoids[power][c][i];
            add_products(p, power, with_third, c, rows, p->triples[power][c]);
        }
    }
}

static Term times_shape(Term term, int variable, FactorShape shape) {
    return term_times(term, (Factor){.variable = variable, .shape = shape});
}

static double product_evidence(float score, float information) {
    return chi_square_evidence(square(score) / (information + 1), 1);
}

static Status propose_products(Learner *learner) {
    const VariableList list = list_variables(learner, false);
    SCOPED_ARENA(scratch);
    Products *p = ARENA_ARRAY(&scratch, Products, 1);
    TRY(arena_status(&scratch));
    for (int64_t first = 0; first < learner->rows.count && list.count > 1; first += CHUNK_ROWS)
        add_chunk(learner, &list, first, (int)min_i64(CHUNK_ROWS, learner->rows.count - first), p);
    const int *j = list.variables;
    for (int b = 1; b < list.count; b++) {
        for (int a = 0; a < b; a++) {
            const Term pair =
                times_shape(times_shape((Term){0}, j[a], SHAPE_SIGMOID), j[b], SHAPE_SIGMOID);
            const double evidence = product_evidence(p->pairs[0][a][b], p->pairs[1][a][b]);
            propose(learner, pair, evidence);
            propose(learner,
                    times_shape(times_shape((Term){0}, j[a], SHAPE_LINEAR), j[b], SHAPE_LINEAR),
                    0.8 * evidence);
            for (int c = b + 1; c < list.count && c < MAX_IN_TRIPLES; c++)
                propose(learner, times_shape(pair, j[c], SHAPE_SIGMOID),
                        product_evidence(p->triples[0][c][a][b], p->triples[1][c][a][b]));
        }
    }
    return STATUS_OK;
}

// A level, or one of a few ranges of normal scores, for each row.
static void fill_groups(const Learner *learner, int j, uint8_t *groups) {
    const Bins *table = &learner->bins[j];
    uint8_t of_bin[FINE_BINS] = {0};
    for (int b = 0; b < table->count; b++)
        of_bin[b] = (uint8_t)(is_category(learner, j) || table->count <= NUMBER_GROUPS
                                  ? b
                                  : clip(table->score[b] / 0.7 + NUMBER_GROUPS / 2.0, 0,
                                         NUMBER_GROUPS - 1));
    for (int64_t i = 0; i < learner->rows.count; i++)
        groups[i] = of_bin[bins_of(learner, j)[i]];
}

// From the χ² of a table of two variables' groups, less those of its margins.
static double surface_evidence(CrossedRows rows) {
    enum { MARGIN = MAX_GROUPS };
    double cells[MAX_GROUPS + 1][MAX_GROUPS + 1][2] = {0}, chi_square = 0, dof = 0;
    cross_tabulate(rows, MAX_GROUPS + 1, 2, (double *)cells);
    for (int a = 0; a <= MARGIN; a++) {
        for (int b = 0; b <= MARGIN; b++) {
            const double *cell = cells[a][b], sign = (a == MARGIN) == (b == MARGIN) ? 1 : -1;
            chi_square += sign * square(cell[0]) / (cell[1] + 1);
            dof += sign * cell[1] / (cell[1] + 1);
            for (int k = 0; k < 2 && a < MARGIN && b < MARGIN; k++) {
                cells[a][MARGIN][k] += cell[k];
                cells[MARGIN][b][k] += cell[k];
                cells[MARGIN][MARGIN][k] += cell[k];
            }
        }
    }
    return chi_square_evidence(chi_square, fmax(dof, 1));
}

static void propose_surface(Learner *learner, int a, int b, double log_evidence) {
    const float lengths[] = {SMOOTH_LENGTH, 1};
    for (int l = 0; l < LENGTH_OF(lengths); l++) {
        Term surface = {0};
        for (int side = 0; side < 2; side++) {
            const int j = side ? b : a;
            surface = is_category(learner, j)
                          ? times_shape(surface, j, SHAPE_LEVELS)
                          : term_times(surface, (Factor){j, SHAPE_CURVE, lengths[l]});
        }
        if (term_size(learner->kernel, &surface) <= MAX_SURFACE_SIZE)
            propose(learner, surface, log_evidence / (1 + l));
    }
}

static Status propose_surfaces(Learner *learner) {
    const VariableList list = list_variables(learner, true);
    const int count = (int)min_i64(list.count, MAX_IN_SURFACES);
    const int64_t rows = learner->rows.count;
    SCOPED_ARENA(scratch);
    uint8_t *groups = arena_alloc(&scratch, count, rows);
    double *slopes = ARENA_ARRAY(&scratch, double, 2 * rows);
    TRY(arena_status(&scratch));
    for (int64_t i = 0; i < rows; i++)
        slopes[2 * i] = learner->residuals[i], slopes[2 * i + 1] = learner->curvatures[i];
    for (int b = 0; b < count; b++) {
        fill_groups(learner, list.variables[b], groups + b * rows);
        for (int a = 0; a < b; a++) {
            const double evidence =
                surface_evidence((CrossedRows){groups + a * rows, groups + b * rows, rows, slopes});
            if (evidence > 1)
                propose_surface(learner, list.variables[a], list.variables[b], evidence);
        }
    }
    // A surface may do the work of several terms on its two variables.
    const KernelSpec *spec = learner->kernel->spec;
    for (const Term *term = spec->terms; term < spec->terms + spec->term_count; term++)
        if (term->factor_count == 2 && term->factors[0].variable != term->factors[1].variable)
            propose_surface(learner, term->factors[0].variable, term->factors[1].variable,
                            fmin(term->evidence, 10));
    return STATUS_OK;
}

Status propose_interactions(Learner *learner) {
    TRY(propose_products(learner));
    return propose_surfaces(learner);
}
