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
    MAX_BUNDLED = 5,
    MAX_CODES = 36,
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

// Variables whose groups are the digits of one code, so that a pass over the rows tabulates every
// pair between two bundles.
typedef struct {
    uint8_t *codes;   // [rows]
    int first, count; // in the list
    int size;         // of the codes
    uint8_t groups[MAX_BUNDLED][MAX_CODES];
} Bundle;

// A level, or one of a few ranges of normal scores, for each bin. Returns the number of groups.
static int group_bins(const Learner *learner, int j, uint8_t of_bin[FINE_BINS]) {
    const Bins *table = &learner->bins[j];
    const bool has_few = is_category(learner, j) || table->count <= NUMBER_GROUPS;
    for (int b = 0; b < table->count; b++)
        of_bin[b] = (uint8_t)(has_few ? b
                                      : clip(table->score[b] / 0.7 + NUMBER_GROUPS / 2.0, 0,
                                             NUMBER_GROUPS - 1));
    return has_few ? table->count : NUMBER_GROUPS;
}

// Takes variables from the bundle's first on, as many as fit.
static void fill_bundle(const Learner *learner, const VariableList *list, Bundle *bundle) {
    bundle->size = 1;
    for (; bundle->first + bundle->count < list->count && bundle->count < MAX_BUNDLED;
         bundle->count++) {
        const int j = list->variables[bundle->first + bundle->count], place = bundle->size;
        uint8_t of_bin[FINE_BINS] = {0}, *codes = bundle->codes;
        const int groups = group_bins(learner, j, of_bin);
        if (place * groups > MAX_CODES)
            return;
        const uint8_t *bins = bins_of(learner, j);
        for (int64_t i = 0, rows = learner->rows.count; i < rows; i++)
            codes[i] = (uint8_t)(codes[i] + place * of_bin[bins[i]]);
        for (int code = 0; code < MAX_CODES; code++)
            bundle->groups[bundle->count][code] = (uint8_t)(code / place % groups);
        bundle->size *= groups;
    }
}

enum { MARGIN = MAX_GROUPS };

// From the χ² of a table of two variables' groups, less those of its margins.
static double surface_evidence(double cells[MARGIN + 1][MARGIN + 1][2]) {
    double chi_square = 0, dof = 0;
    for (int a = 0; a <= MARGIN; a++) {
        for (int b = 0; b <= MARGIN; b++) {
            const double *cell = cells[a][b], sign = (a == MARGIN) == (b == MARGIN) ? 1 : -1;
            if (cell[1] == 0)
                continue;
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

// `slopes` holds each row's residual and curvature.
static void cross_bundles(Learner *learner, const VariableList *list, const Bundle *down,
                          const Bundle *across, const double *slopes) {
    double crossed[MAX_CODES][MAX_CODES][2] = {0};
    cross_tabulate((CrossedRows){down->codes, across->codes, learner->rows.count, slopes},
                   MAX_CODES, 2, (double *)crossed);
    for (int b = 0; b < across->count; b++) {
        for (int a = 0; a < (down == across ? b : down->count); a++) {
            double cells[MARGIN + 1][MARGIN + 1][2] = {0};
            for (int y = 0; y < down->size; y++)
                for (int x = 0; x < across->size; x++)
                    for (int k = 0; k < 2; k++)
                        cells[down->groups[a][y]][across->groups[b][x]][k] += crossed[y][x][k];
            const double evidence = surface_evidence(cells);
            if (evidence > 1)
                propose_surface(learner, list->variables[down->first + a],
                                list->variables[across->first + b], evidence);
        }
    }
}

static Status propose_surfaces(Learner *learner) {
    VariableList list = list_variables(learner, true);
    list.count = (int)min_i64(list.count, MAX_IN_SURFACES);
    const int64_t rows = learner->rows.count;
    SCOPED_ARENA(scratch);
    uint8_t *codes = arena_alloc(&scratch, list.count, rows);
    double *slopes = ARENA_ARRAY(&scratch, double, 2 * rows);
    TRY(arena_status(&scratch));
    for (int64_t i = 0; i < rows; i++)
        slopes[2 * i] = learner->residuals[i], slopes[2 * i + 1] = learner->curvatures[i];
    Bundle bundles[MAX_IN_SURFACES];
    for (int b = 0, first = 0; first < list.count; first += bundles[b++].count) {
        bundles[b] = (Bundle){.first = first, .codes = codes + b * rows};
        fill_bundle(learner, &list, &bundles[b]);
        for (int a = 0; a < b + (bundles[b].count > 1); a++)
            cross_bundles(learner, &list, &bundles[a], &bundles[b], slopes);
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
