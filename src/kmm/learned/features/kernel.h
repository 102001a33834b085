// A learned kernel is a sum of small ones, k(x, x′) = Σ over terms g of v_g φ_g(x)·φ_g(x′). Most
// terms look at one to three variables; three kinds look at all the columns at once.
#pragma once

#include "comm/partition.h"
#include "kernel/kernel.h"

enum {
    MAX_KNOTS = 24,
    MAX_FACTORS = 3,
    MAX_MIXES = 6,
    MAX_VARIABLES = 136,
    MAX_TERMS = 224,
    LEARNED_LANDMARKS = 128,
    FLOAT_LANES = 8, // rows of coefficients are padded to a multiple of this
};

// Some encoded rows on one rank, with the level of each category among all its levels.
typedef struct {
    int64_t count;
    const float *features;  // [count][width]
    const float *codes;     // [count][code_width]
    const double *weights;  // the rows' own, with a mean of about 1; NULL for equal ones
    const RowMatrix *table; // or NULL; if they are a table's, which may be streamed
} LearnedRows;

static inline LearnedRows learned_rows_of(const RowMatrix *matrix) {
    return (LearnedRows){.count = matrix->rows.count,
                         .features = matrix->values,
                         .codes = matrix->codes,
                         .weights = matrix->weights,
                         .table = matrix};
}

// Valid until other rows are asked for.
static inline const float *learned_features(LearnedRows rows, int width, int64_t first, int count) {
    return rows.table ? matrix_rows(rows.table, first, count) : rows.features + first * width;
}

typedef enum {
    VARIABLE_FEATURE,   // one encoded feature: a number, or whether it is missing
    VARIABLE_CATEGORY,  // a column of codes
    VARIABLE_DIRECTION, // Σ mix[k] · plain feature k
    VARIABLE_DISTANCE,  // Σ mix[k] · (feature k − its mean)²
    VARIABLE_KINDS,
} VariableKind;

typedef struct {
    VariableKind kind;
    int index; // of the feature, the column of codes or the mix
    int size;  // knots, or levels
    float mean, scale;
    float knots[MAX_KNOTS];  // quantiles, rising
    float scores[MAX_KNOTS]; // the normal score at each
} Variable;

typedef enum {
    // One feature each.
    SHAPE_LINEAR,  // the standardised value, clipped
    SHAPE_SCORE,   // the normal score
    SHAPE_SIGMOID, // tanh of the normal score
    SHAPE_ABOVE,   // value > parameter
    SHAPE_NOT_ABOVE,
    SHAPE_IS, // code = parameter
    SHAPE_IS_NOT,
    // Many features, of which a row has one or two.
    SHAPE_CURVE,  // hats at the knots, under a Gaussian kernel whose length is the parameter
    SHAPE_LEVELS, // an indicator for each level
    SHAPE_COUNT,
} FactorShape;

typedef struct {
    int variable;
    FactorShape shape;
    float parameter;
} Factor;

typedef enum {
    TERM_PRODUCT,  // of its factors, at most two of which have many features
    TERM_PLAIN,    // every feature, standardised and clipped
    TERM_BUMPS,    // 1 / (1 + z² / 2) for every number z, which follows its spread
    TERM_GAUSSIAN, // Nyström features of the Gaussian kernel on all the features
    TERM_KINDS,
} TermKind;

typedef struct {
    TermKind kind;
    int factor_count;
    Factor factors[MAX_FACTORS];
    float variance;        // v_g, with what the closing step added
    float fitted_variance; // without that, for a category that only the closing step fitted
    float evidence; // the log Bayes factor that selected it; 0 if the closing step alone has it
} Term;

// It holds no pointers, so it travels as bytes.
typedef struct {
    int variable_count, term_count, mix_count, landmark_count;
    float plain_limit; // where plain features are clipped
    Variable variables[MAX_VARIABLES];
    Term terms[MAX_TERMS];
} KernelSpec;

// Rows of LearnedKernel.vectors, each with a value for every feature.
enum {
    VECTOR_MEAN,
    VECTOR_SCALE,
    VECTOR_PLAIN_SIZE, // how much each feature counts in TERM_PLAIN...
    VECTOR_BUMP_SIZE,  // ...and in TERM_BUMPS; 0 leaves it out
    VECTOR_MIXES,
    VECTOR_COUNT = VECTOR_MIXES + MAX_MIXES,
};

typedef struct {
    int width, code_width;
    Bandwidths bandwidths;
    KernelSpec *spec;
    float *vectors;   // [VECTOR_COUNT][padded width]
    float *landmarks; // [LEARNED_LANDMARKS][width]
} LearnedKernel;

static inline int padded(int count) {
    return (int)round_up(count, FLOAT_LANES);
}

static inline float *kernel_vector(const LearnedKernel *kernel, int which) {
    return kernel->vectors + (int64_t)which * padded(kernel->width);
}

// Consecutive rows of some that are not a table's.
static inline LearnedRows learned_rows_part(const LearnedKernel *kernel, LearnedRows rows,
                                            int64_t first, int64_t count) {
    return (LearnedRows){.count = count,
                         .features = rows.features + first * kernel->width,
                         .codes = rows.codes ? rows.codes + first * kernel->code_width : NULL,
                         .weights = rows.weights ? rows.weights + first : NULL};
}

static inline bool has_many_features(FactorShape shape) {
    return shape >= SHAPE_CURVE;
}

static inline bool term_is_levels(const Term *term) {
    return term->factor_count == 1 && term->factors[0].shape == SHAPE_LEVELS;
}

static inline bool term_uses(const Term *term, int variable) {
    for (int f = 0; f < term->factor_count; f++)
        if (term->factors[f].variable == variable)
            return true;
    return false;
}

// An empty kernel. Check arena_status afterwards.
LearnedKernel learned_kernel_alloc(Arena *arena, int width, int code_width,
                                   const Bandwidths *bandwidths);

// Whether a kernel that was read from a file can be evaluated safely.
bool learned_kernel_is_valid(const LearnedKernel *kernel);

// How many raw features a term has: hats, levels or landmarks, before its prior mixes them.
int term_width(const LearnedKernel *kernel, const Term *term);

// The position of a term with the same features, or -1.
int find_term(const Term *terms, int count, const Term *term);
