// A small network on binned columns, and its gradient. All is local.
//
// For the gradient, activations and errors are rounded to so few bits that float32 sums their
// products over a chunk of rows exactly. So it is the same however the rows are shared out.
#pragma once

#include "tree/descent.h"

enum {
    UNITS = 64, // in a layer, of which the last is the constant 1
    HIDDEN_LAYERS = 3,
    MAX_INPUTS = 64, // of which the first is the constant 1
    CHUNK_ROWS = 64,
    // The weights are rows of UNITS: one for the output, then those into each later layer from each
    // unit of the one before, and then those into the first layer from each input.
    FIRST_INPUT_ROW = 1 + (HIDDEN_LAYERS - 1) * UNITS,
    MAX_WEIGHTS = (FIRST_INPUT_ROW + MAX_INPUTS) * UNITS,
};

typedef struct {
    int32_t input_count;
    int32_t columns[MAX_INPUTS];
    float values[MAX_INPUTS][BYTE_BINS]; // of each input, for each bin of its column
    float weights[MAX_WEIGHTS];
} Perceptron;

static inline int layer_start(int layer) {
    return (layer == 0 ? FIRST_INPUT_ROW : 1 + (layer - 1) * UNITS) * UNITS;
}

static inline int weight_count(const Perceptron *network) {
    return (FIRST_INPUT_ROW + network->input_count) * UNITS;
}

// Of two rows of UNITS, in an order that no instruction set changes.
ISA_BODY float unit_dot(const float *units, const float *weights) {
    float sums[16];
#pragma omp simd
    for (int j = 0; j < 16; j++)
        sums[j] = (units[j] * weights[j] + units[j + 16] * weights[j + 16]) +
                  (units[j + 32] * weights[j + 32] + units[j + 48] * weights[j + 48]);
    float quarter[4];
#pragma omp simd
    for (int j = 0; j < 4; j++)
        quarter[j] = (sums[j] + sums[j + 4]) + (sums[j + 8] + sums[j + 12]);
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3]);
}

// Takes its inputs from the first columns of the ranking. It starts as the function 0.
void perceptron_start(BinnedColumns columns, const int *ranking, RandomKey key,
                      Perceptron *network);

AddTerm perceptron_add;

bool perceptron_is_valid(const Perceptron *network, int columns);

typedef struct Backpropagation Backpropagation;

// Check arena_status afterwards.
Backpropagation *backpropagation_create(const Descent *descent, Arena *arena);

// Fills sums[weight_count] from this rank's rows of the slots.
void backpropagate(Backpropagation *b, const Perceptron *network, Slots slots, int64_t *sums);

// From all ranks' sums, the direction in which the weighted loss falls.
void gradient_from_sums(const Backpropagation *b, const int64_t *sums, float *gradient);
