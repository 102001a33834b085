// The loops around the matrix products, compiled once for each instruction set. All variants give
// the same bits. Private to this module.
#pragma once

#include "nn/spec.h"

// Floats that the loops move at a time.
enum { LANES = 16 };

// Where a band of a convolution's windows lies in a padded image. Distances are in floats.
typedef struct {
    int lines, columns; // of windows
    int window;         // image lines in a window
    int run;            // floats of one image line in a window
    int64_t line_step, column_step, image_line;
} Windows;

// square ← decay · square + (1 − decay) g², and parameter ← kept · parameter − rate · direction /
// (scale · √square + ε). The direction is g, or its running mean when `mean` is not NULL.
typedef struct {
    float rate, kept, scale, decay, mean_decay;
    float *square, *mean;
} Update;

typedef struct {
    // values[i][·] += biases, and then the ReLU if asked.
    void (*activate)(float *values, int64_t count, int64_t width, const float *biases, bool relu);
    // delta = gradient where the ReLU's output (NULL for no ReLU) is positive, and 0 elsewhere;
    // sums[·] = Σ_i delta[i][·]. delta may be gradient.
    void (*deactivate)(const float *gradient, const float *output, int64_t count, int64_t width,
                       float *delta, float *sums);
    void (*add)(const float *terms, int64_t count, float *sums);
    // Copies each window to a row of patches. Reads and writes up to LANES floats past the ends.
    void (*unfold)(const Windows *windows, const float *image, float *patches);
    // The adjoint: adds each row of patches to its window.
    void (*fold)(const Windows *windows, const float *patches, float *image);
    // One image each. The gradient goes to the first of equal maxima.
    void (*pool)(Shape shape, int window, const float *image, float *maxima);
    void (*unpool)(Shape shape, int window, const float *image, const float *maxima,
                   const float *gradient, float *image_gradient);
    void (*update)(Update update, int64_t count, const float *gradient, float *parameters);
} Loops;

Loops loops_chosen(void);
