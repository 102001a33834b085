// Some terms of a learned kernel, laid out as one vector of features φ(x) whose first is the
// constant 1. A term's features are its raw ones times a root R of its prior, so that their
// coefficients are independent, each with the term's variance. Every function is local.
#pragma once

#include "kmm/learned/features/tile.h"

// R is dense, or picks and scales raw features.
typedef struct {
    int first, size;         // among the features
    int first_raw, raw_size; // among the raw features
    const float *root;       // [raw_size][size], or NULL
    const int *picks;        // [size]
    const float *scales;     // [size]
} TermLayout;

typedef struct {
    const LearnedKernel *kernel;
    Tile *tile;
    int term_count, size, raw_size;
    const Term *terms;
    TermLayout *layouts;
} Design;

// Borrows the terms. The arena owns the rest.
Status design_create(Arena *arena, const LearnedKernel *kernel, Tile *tile, const Term *terms,
                     int term_count, Design *design);

// The number of features that a term would have.
int term_size(const LearnedKernel *kernel, const Term *term);

// raw[raw_size] = R θ, so that raw · raw features = θ · φ.
void design_raw_coefficients(const Design *design, const double *theta, float *raw);

// sums[size] = Rᵀ raw_sums.
void design_sums_from_raw(const Design *design, const double *raw_sums, double *sums);

// For the tile that is loaded: scores[i] = θ · φ(x_i), and raw_sums += Σ weights[i] · raw features.
void design_scores(const Design *design, const float *raw, int count, float *scores);
void design_add_sums(const Design *design, int count, const double *weights, double *raw_sums);

// For the tile that is loaded: out[i × stride + k] = feature k of row i.
void design_features(const Design *design, int count, float *out, int64_t stride);

// Σ weights[i] φ(x_i) φ(x_i)ᵀ, added to the lower triangle of gram[order][order] for the features
// of the first terms, which number `order`, and to diagonal[size] for the rest. Categories
// at the end of those first terms cost little.
Status design_add_gram(const Design *design, LearnedRows rows, const double *weights, int order,
                       double *gram, double *diagonal);
