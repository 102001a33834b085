#include "kmm/learned/features/kernel.h"

#include "table/table.h"

LearnedKernel learned_kernel_alloc(Arena *arena, int width, int code_width,
                                   const Bandwidths *bandwidths) {
    const int64_t vector_values = (int64_t)VECTOR_COUNT * padded(width);
    const int64_t landmark_values = (int64_t)LEARNED_LANDMARKS * width;
    return (LearnedKernel){.width = width,
                           .code_width = code_width,
                           .bandwidths = *bandwidths,
                           .spec = ARENA_ARRAY(arena, KernelSpec, 1),
                           .vectors = ARENA_ARRAY(arena, float, vector_values),
                           .landmarks = ARENA_ARRAY(arena, float, landmark_values)};
}

static bool is_below(int value, int limit) {
    return value >= 0 && value < limit;
}

static bool variable_is_valid(const LearnedKernel *kernel, const Variable *variable) {
    if (variable->kind == VARIABLE_CATEGORY)
        return is_below(variable->index, kernel->code_width) &&
               is_below(variable->size - 1, TABLE_MAX_LEVELS + 1);
    const int sources =
        variable->kind == VARIABLE_FEATURE ? kernel->width : kernel->spec->mix_count;
    bool is_valid =
        is_below(variable->kind, VARIABLE_KINDS) && is_below(variable->index, sources) &&
        is_below(variable->size - 2, MAX_KNOTS - 1) && isfinite(variable->mean + variable->scale) &&
        all_finite(variable->knots, MAX_KNOTS) && all_finite(variable->scores, MAX_KNOTS);
    for (int k = 1; is_valid && k < variable->size; k++)
        is_valid = variable->knots[k] > variable->knots[k - 1];
    return is_valid;
}

static bool term_is_valid(const KernelSpec *spec, const Term *term) {
    if (!is_below(term->kind, TERM_KINDS) || !is_below(term->factor_count, MAX_FACTORS + 1) ||
        !(term->variance > 0) || (term->kind == TERM_GAUSSIAN && spec->landmark_count == 0))
        return false;
    int many = 0;
    double width = 1;
    for (const Factor *factor = term->factors; factor < term->factors + term->factor_count;
         factor++) {
        if (!is_below(factor->variable, spec->variable_count) ||
            !is_below(factor->shape, SHAPE_COUNT) || !isfinite(factor->parameter))
            return false;
        const Variable *variable = &spec->variables[factor->variable];
        const bool needs_codes = factor->shape == SHAPE_LEVELS || factor->shape == SHAPE_IS ||
                                 factor->shape == SHAPE_IS_NOT;
        if (needs_codes != (variable->kind == VARIABLE_CATEGORY))
            return false;
        many += has_many_features(factor->shape);
        width *= has_many_features(factor->shape) ? variable->size : 1;
    }
    return many <= 2 && width <= TABLE_MAX_LEVELS + 1;
}

bool learned_kernel_is_valid(const LearnedKernel *kernel) {
    const KernelSpec *spec = kernel->spec;
    bool is_valid =
        is_below(spec->variable_count, MAX_VARIABLES + 1) &&
        is_below(spec->term_count, MAX_TERMS + 1) && is_below(spec->mix_count, MAX_MIXES + 1) &&
        is_below(spec->landmark_count, LEARNED_LANDMARKS + 1) && spec->plain_limit > 0 &&
        all_finite(kernel->vectors, (int64_t)VECTOR_COUNT * padded(kernel->width)) &&
        all_finite(kernel->landmarks, (int64_t)spec->landmark_count * kernel->width);
    for (int j = 0; is_valid && j < spec->variable_count; j++)
        is_valid = variable_is_valid(kernel, &spec->variables[j]);
    for (int g = 0; is_valid && g < spec->term_count; g++)
        is_valid = term_is_valid(spec, &spec->terms[g]);
    return is_valid;
}

int term_width(const LearnedKernel *kernel, const Term *term) {
    if (term->kind != TERM_PRODUCT)
        return padded(term->kind == TERM_GAUSSIAN ? kernel->spec->landmark_count : kernel->width);
    int width = 1;
    for (int f = 0; f < term->factor_count; f++)
        if (has_many_features(term->factors[f].shape))
            width *= kernel->spec->variables[term->factors[f].variable].size;
    return width;
}

static int times_in(const Term *term, Factor factor) {
    int times = 0;
    for (const Factor *other = term->factors; other < term->factors + term->factor_count; other++)
        times += other->variable == factor.variable && other->shape == factor.shape &&
                 other->parameter == factor.parameter;
    return times;
}

int find_term(const Term *terms, int count, const Term *term) {
    for (int g = 0; g < count; g++) {
        bool is_same = terms[g].kind == term->kind && terms[g].factor_count == term->factor_count;
        for (int f = 0; is_same && f < term->factor_count; f++)
            is_same = times_in(&terms[g], term->factors[f]) == times_in(term, term->factors[f]);
        if (is_same)
            return g;
    }
    return -1;
}
