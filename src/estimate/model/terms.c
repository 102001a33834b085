#include "estimate/model/terms.h"

bool factor_comes_before(OutcomeFactor a, OutcomeFactor b) {
    return a.column != b.column ? a.column < b.column
           : a.kind != b.kind   ? a.kind < b.kind
                                : a.knot < b.knot;
}

OutcomeTerm term_with(OutcomeTerm term, OutcomeFactor factor) {
    int place = term.count++;
    for (; place > 0 && factor_comes_before(factor, term.factors[place - 1]); place--)
        term.factors[place] = term.factors[place - 1];
    term.factors[place] = factor;
    return term;
}

OutcomeTerm term_without(OutcomeTerm term, int place) {
    for (term.count--; place < term.count; place++)
        term.factors[place] = term.factors[place + 1];
    term.factors[term.count] = (OutcomeFactor){0};
    return term;
}

bool terms_are_equal(const OutcomeTerm *a, const OutcomeTerm *b) {
    bool are_equal = a->count == b->count;
    for (int f = 0; f < a->count && are_equal; f++)
        are_equal = a->factors[f].column == b->factors[f].column &&
                    a->factors[f].kind == b->factors[f].kind &&
                    a->factors[f].knot == b->factors[f].knot;
    return are_equal;
}

#define MULTIPLY_BY(expression)                                                                    \
    _Pragma("omp simd") for (int i = 0; i < count; i++) {                                          \
        const float x = cells[i];                                                                  \
        values[i] *= (expression);                                                                 \
    }                                                                                              \
    break

ISA_BODY void evaluate(const OutcomeTerm *term, PredictorRows rows, float *values) {
    const int count = rows.count;
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] = 1;
    for (const OutcomeFactor *f = term->factors; f < term->factors + term->count; f++) {
        const float *cells = rows.values + f->column * rows.stride, knot = f->knot;
        switch ((FactorKind)f->kind) {
        case FACTOR_LINE: // NOLINT(bugprone-branch-clone): it cannot see into the loops
            MULTIPLY_BY(isnan(x) ? 0 : x - knot);
        case FACTOR_RISE:
            MULTIPLY_BY(x > knot ? x - knot : 0);
        case FACTOR_FALL:
            MULTIPLY_BY(x < knot ? knot - x : 0);
        case FACTOR_ABOVE:
            MULTIPLY_BY(x > knot ? 1.0F : 0);
        case FACTOR_BELOW:
            MULTIPLY_BY(x <= knot ? 1.0F : 0);
        case FACTOR_IS:
            MULTIPLY_BY(x == knot ? 1.0F : 0);
        case FACTOR_IS_NOT:
            MULTIPLY_BY(x == knot ? 0 : 1.0F);
        case FACTOR_MISSING:
            MULTIPLY_BY(isnan(x) ? 1.0F : 0);
        }
    }
}

ISA_VARIANTS(evaluate, (const OutcomeTerm *term, PredictorRows rows, float *values),
             (term, rows, values))

void term_evaluate(const OutcomeTerm *term, PredictorRows rows, float *values) {
    ISA_VARIANT(rows.isa, evaluate)(term, rows, values);
}
