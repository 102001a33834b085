// RMSProp (0.99, 1e-8) and Adam (0.9, 0.999, 1e-8), by the same formulas as PyTorch's.
#pragma once

#include "base/arena.h"

typedef enum { OPTIMISER_RMSPROP, OPTIMISER_ADAM } OptimiserKind;

// `state` is all that it remembers: save it for a checkpoint, zero it to start again.
typedef struct {
    OptimiserKind kind;
    int64_t parameter_count, state_count;
    float *state;
    double weight_decay; // as in AdamW: a step also shrinks the parameters by this times its rate
} Optimiser;

static inline int optimiser_moments(OptimiserKind kind) {
    return kind == OPTIMISER_ADAM ? 2 : 1;
}

// The arena owns the state; check arena_status afterwards.
Optimiser optimiser_create(Arena *arena, OptimiserKind kind, int64_t parameter_count);

// `step` counts the updates before this one. Every instruction set gives the same bits, so the
// copies of a network on unlike nodes stay equal.
void optimiser_step(Optimiser *optimiser, int64_t step, double rate, const float *gradient,
                    float *parameters);
