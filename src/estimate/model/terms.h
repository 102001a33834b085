// The terms of an outcome model: products of lines, hinges, steps and levels. All is local.
#pragma once

#include "base/isa.h"
#include "tree/columns.h"

typedef enum {
    FACTOR_LINE,  // x − knot
    FACTOR_RISE,  // that, above the knot
    FACTOR_FALL,  // minus that, below it
    FACTOR_ABOVE, // 1 or 0, as are the rest
    FACTOR_BELOW,
    FACTOR_IS,
    FACTOR_IS_NOT,
    FACTOR_MISSING
} FactorKind;

// A missing cell gives 0 under the first six kinds.
typedef struct {
    int16_t column, kind;
    float knot;
} OutcomeFactor;

enum { MAX_TERM_FACTORS = 4 };

// The factors are in order and the unused ones are zeroed, so equal terms have equal bytes.
// Zeroed, it is the constant 1.
typedef struct {
    int32_t count;
    OutcomeFactor factors[MAX_TERM_FACTORS];
} OutcomeTerm;

// A column as the terms see it. A number is standardised, and a category is its code.
typedef struct {
    int source; // among the cells, or -1 for the arm
    bool is_category, has_missing;
    float centre, factor;
    float low, high;          // once standardised: values are held within these
    float spread;             // of a standardised number, for a ridge that shrinks rare values more
    int first_bin, bin_count; // among all the predictors' bins; the last is for missing cells
    float edges[BYTE_BINS];   // above each bin of a number, or the level of a category's
    float values[BYTE_BINS];  // the mean of a number in each bin
} Predictor;

typedef struct {
    int count, bin_count;
    Predictor *of;
    int arm_column; // the last, or -1
} Predictors;

static inline float predictor_value(const Predictor *predictor, float cell) {
    const float value = (cell - predictor->centre) * predictor->factor;
    return value < predictor->low    ? predictor->low
           : value > predictor->high ? predictor->high
                                     : value;
}

// Rows of predictors' values: column c starts at values[c × stride].
typedef struct {
    const float *values;
    int64_t stride;
    int count;
    Isa isa;
} PredictorRows;

// A column's line, or one of its levels.
static inline bool term_is_plain(const OutcomeTerm *term) {
    return term->count == 1 &&
           (term->factors->kind == FACTOR_LINE || term->factors->kind >= FACTOR_IS);
}

bool factor_comes_before(OutcomeFactor a, OutcomeFactor b);

OutcomeTerm term_with(OutcomeTerm term, OutcomeFactor factor);
OutcomeTerm term_without(OutcomeTerm term, int place);
bool terms_are_equal(const OutcomeTerm *a, const OutcomeTerm *b);

void term_evaluate(const OutcomeTerm *term, PredictorRows rows, float *values);
