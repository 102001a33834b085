// How far a network's outputs are from the labels.
#pragma once

#include <stdint.h>

typedef enum {
    LOSS_SQUARED_ERROR, // one output; (output − target)²
    LOSS_BINARY,        // one logit; cross-entropy against a target of 0 or 1
    LOSS_SOFTMAX,       // a logit a class; cross-entropy against the class number
} TaskLoss;

typedef struct {
    int64_t rows;
    int width;
    const float *outputs; // [rows][width]
    const float *targets; // [rows]; a row with NaN has no loss and no gradient
    const float *weights; // [rows], or NULL for ones
} LabelledOutputs;

// Returns scale · Σ weight · loss, and overwrites gradient ([rows][width], or NULL) with its
// derivative. For a mean over a batch that spans ranks, scale is 1 / the global sum of weights.
double task_loss(TaskLoss loss, LabelledOutputs batch, double scale, float *gradient);

// What the outputs predict: themselves, the probability of class 1, or that of each class.
// Both are [rows][width], and may be the same array.
void task_predictions(TaskLoss loss, const float *outputs, int64_t rows, int width,
                      float *predictions);
