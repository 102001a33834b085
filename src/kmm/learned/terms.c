#include "kmm/learned/refine/parts.h"

#include <stdlib.h>
#include <string.h>

enum { DESCRIBED_ROWS = 8192 };

static void add_column(LearnedTerm *term, int column) {
    for (int c = 0; c < term->column_count; c++)
        if (term->columns[c] == column)
            return;
    if (term->column_count < MAX_TERM_COLUMNS)
        term->columns[term->column_count++] = column;
}

// The columns with the largest coefficients, down to a quarter of the largest.
static void add_leading_columns(LearnedTerm *term, const Encoder *encoder,
                                const float *coefficients) {
    for (float ceiling = INFINITY, floor = 0; term->column_count < MAX_TERM_COLUMNS;) {
        int best = -1;
        for (int k = 0; k < encoder->feature_count; k++) {
            const float size = fabsf(coefficients[k]);
            best =
                size < ceiling && size > (best < 0 ? floor : fabsf(coefficients[best])) ? k : best;
        }
        if (best < 0)
            return;
        add_column(term, encoder->features[best].source);
        ceiling = fabsf(coefficients[best]);
        floor = fmaxf(floor, ceiling / 4);
    }
}

static int category_source(const Encoder *encoder, int code_column) {
    int s = 0;
    for (int found = 0; encoder->sources[s].type != COLUMN_TEXT || found++ < code_column;)
        s++;
    return s;
}

static EffectKind add_factor(LearnedTerm *term, const LearnedKernel *kernel, const Encoder *encoder,
                             Factor factor) {
    const Variable *variable = &kernel->spec->variables[factor.variable];
    switch (variable->kind) {
    case VARIABLE_DISTANCE:
        return EFFECT_DISTANCE;
    case VARIABLE_DIRECTION:
        add_leading_columns(term, encoder, kernel_vector(kernel, VECTOR_MIXES + variable->index));
        return EFFECT_DIRECTION;
    case VARIABLE_CATEGORY:
        add_column(term, category_source(encoder, variable->index));
        return EFFECT_LEVELS;
    default:
        add_column(term, encoder->features[variable->index].source);
        return encoder->features[variable->index].kind == FEATURE_MISSING ? EFFECT_MISSING
               : variable->size == 2 || factor.shape == SHAPE_ABOVE ||
                       factor.shape == SHAPE_NOT_ABOVE
                   ? EFFECT_STEP
               : factor.shape == SHAPE_LINEAR ? EFFECT_LINEAR
                                              : EFFECT_CURVE;
    }
}

static LearnedTerm name_term(const Design *design, const Encoder *encoder, int g,
                             const float *raw) {
    const Term *term = &design->terms[g];
    LearnedTerm named = {.kind = term->kind == TERM_PLAIN ? EFFECT_DIRECTION : EFFECT_ALL_COLUMNS};
    if (term->kind == TERM_PLAIN)
        add_leading_columns(&named, encoder, raw + design->layouts[g].first_raw);
    for (int f = 0; f < term->factor_count; f++) {
        const int before = named.column_count;
        const EffectKind kind = add_factor(&named, design->kernel, encoder, term->factors[f]);
        const bool is_same_variable = term->factors[f].variable == term->factors[0].variable;
        if (f == 0)
            named.kind = kind;
        else if (named.column_count > before || (!is_same_variable && kind >= EFFECT_DIRECTION))
            named.kind = EFFECT_INTERACTION;
        else if (named.kind == EFFECT_LINEAR)
            named.kind = EFFECT_CURVE;
    }
    if (named.kind == EFFECT_DIRECTION && named.column_count == 1 &&
        encoder->sources[named.columns[0]].type == COLUMN_TEXT)
        named.kind = EFFECT_LEVELS;
    return named;
}

// Shapes of one column merge into a curve, as do the interactions of one set of columns.
static bool merge(LearnedTerm *into, const LearnedTerm *term) {
    LearnedTerm both = *into;
    for (int c = 0; c < term->column_count; c++)
        add_column(&both, term->columns[c]);
    const bool are_shapes = into->kind <= EFFECT_STEP && term->kind <= EFFECT_STEP;
    if (both.column_count != into->column_count || both.column_count != term->column_count ||
        (into->kind != term->kind && !are_shapes))
        return false;
    into->kind = into->kind == term->kind ? into->kind : EFFECT_CURVE;
    into->strength = hypot(into->strength, term->strength);
    return true;
}

// The described terms, of which each is a group of the kernel's terms and the ensemble's parts.
typedef struct {
    int count;
    LearnedTerm *terms;
    int *of_term, *of_part; // their groups, or -1
    double *sums, *squares;
} Groups;

static int join(Groups *groups, LearnedTerm term) {
    for (int group = 0; group < groups->count; group++)
        if (merge(&groups->terms[group], &term))
            return group;
    groups->terms[groups->count] = term;
    return groups->count++;
}

static void measure(const Design *design, const float *raw, EnsembleParts parts, LearnedRows rows,
                    Groups *groups) {
    double total = 0;
    const int64_t stride = max_i64(1, rows.count / DESCRIBED_ROWS);
    for (int64_t first = 0, count; first < rows.count; first += stride * count) {
        count = tile_load(design->tile, rows, first);
        total += (double)count;
        for (int group = 0; group < groups->count; group++) {
            float scores[TILE_ROWS] = {0};
            for (int g = 0; g < design->term_count; g++)
                if (groups->of_term[g] == group)
                    tile_add_scores(design->tile, &design->terms[g],
                                    raw + design->layouts[g].first_raw, scores);
            for (int p = 0; p < parts.count; p++)
                for (int i = 0; groups->of_part[p] == group && i < count; i++)
                    scores[i] += parts.of[p].scores[first + i];
            for (int i = 0; i < count; i++) {
                groups->sums[group] += scores[i];
                groups->squares[group] += square(scores[i]);
            }
        }
    }
    for (int group = 0; group < groups->count; group++) {
        const double variance =
            groups->squares[group] / total - square(groups->sums[group] / total);
        groups->terms[group].strength =
            sqrt(square(groups->terms[group].strength) + fmax(variance, 0));
    }
}

static int strongest_first(const void *left, const void *right) {
    const LearnedTerm *a = left, *b = right;
    return (a->strength < b->strength) - (a->strength > b->strength);
}

static Status describe(const LearnedSetup *setup, const Encoder *encoder, PartSample sample,
                       LearnedTerms *terms) {
    const Design *design = &setup->design;
    const Refinement *refinement = setup->refinement;
    SCOPED_ARENA(scratch);
    EnsembleParts parts = {0};
    if (refinement)
        TRY(find_parts(refinement, sample, &scratch, &parts));
    const int room = design->term_count + parts.count;
    Groups groups = {.terms = ARENA_ARRAY(&scratch, LearnedTerm, room),
                     .of_term = ARENA_ARRAY(&scratch, int, design->term_count),
                     .of_part = ARENA_ARRAY(&scratch, int, parts.count),
                     .sums = ARENA_ARRAY(&scratch, double, room),
                     .squares = ARENA_ARRAY(&scratch, double, room)};
    float *raw = ARENA_ARRAY(&scratch, float, design->raw_size);
    TRY(arena_status(&scratch));
    if (refinement)
        memcpy(raw, refinement->raw, design->raw_size * sizeof *raw);
    else
        design_raw_coefficients(design, setup->start, raw);
    for (int g = 0; g < design->term_count; g++) {
        groups.of_term[g] = -1;
        if (design->terms[g].evidence <= 0 || (refinement && !refinement->has_kernel_terms))
            continue;
        LearnedTerm term = name_term(design, encoder, g, raw);
        // The closing step gave such a category a variance, but no coefficients.
        if (g >= setup->fit->term_count && !refinement)
            term.strength = sqrt((double)design->terms[g].fitted_variance);
        groups.of_term[g] = join(&groups, term);
    }
    for (int p = 0; p < parts.count; p++)
        groups.of_part[p] = join(&groups, parts.of[p].term);
    measure(design, raw, parts, sample.rows, &groups);
    qsort(groups.terms, groups.count, sizeof *groups.terms, strongest_first);
    terms->count = 0;
    for (int k = 0; k < groups.count && k < MAX_DESCRIBED_TERMS && groups.terms[k].strength > 0;
         k++)
        terms->terms[terms->count++] = groups.terms[k];
    return STATUS_OK;
}

Status describe_terms(const Task *task, const LearnedSetup *setup, LearnedRows sample) {
    const Comm comm = task->comm;
    const Refinement *refinement = setup->refinement;
    LearnedTerms *terms = &task->outcome->terms;
    if (!task->plan->encoder)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    PartSample rows = {.rows = sample};
    if (refinement)
        TRY(sample_for_parts(task, &scratch, &rows));
    TRY(comm_agree(comm,
                   comm.rank == 0 ? describe(setup, task->plan->encoder, rows, terms) : STATUS_OK));
    comm_broadcast(comm, terms, sizeof *terms, 0);
    terms->ensemble = refinement ? refinement->ensemble : NULL;
    terms->ensemble_factor = refinement ? refinement->factor : 0;
    return STATUS_OK;
}
