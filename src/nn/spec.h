// The description of a network: plain integers, from which every size follows.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_LAYERS = 32 };

// One row of a batch, stored as [height][width][channels]. A vector of n is {1, 1, n}.
typedef struct {
    int32_t height, width, channels;
} Shape;

static inline int64_t shape_size(Shape shape) {
    return (int64_t)shape.height * shape.width * shape.channels;
}

// Model files hold these numbers.
typedef enum {
    LAYER_DENSE = 1,
    LAYER_CONVOLUTION = 2,
    LAYER_TRANSPOSED_CONVOLUTION = 3,
    LAYER_MAX_POOL = 4,
} LayerKind;

// Convolutions pad with zeros, so they and pooling divide the sides by `stride`, rounding up. A
// transposed convolution is the adjoint of the convolution that maps its output to its input.
typedef struct {
    int32_t kind;           // a LayerKind
    int32_t relu;           // 1 when a ReLU is applied to the output
    int32_t window, stride; // 0 for a dense layer
    Shape output;
} LayerSpec;

// A list of layers can be stored as an int32 matrix of this many columns.
enum { LAYER_SPEC_FIELDS = 7 };
_Static_assert(sizeof(LayerSpec) == LAYER_SPEC_FIELDS * sizeof(int32_t), "LayerSpec is padded");

typedef struct {
    Shape input;
    int layer_count;
    LayerSpec layers[MAX_LAYERS];
} NetworkSpec;

// A ReLU layer for each hidden width, then a linear one. hidden_count is below MAX_LAYERS.
NetworkSpec network_spec_mlp(int inputs, const int *hidden, int hidden_count, int outputs);

// Refuses a description, perhaps read from a file, whose layers do not fit together. Everything
// else in this module takes one that has passed.
Status network_spec_check(const NetworkSpec *spec);

int64_t network_spec_parameters(const NetworkSpec *spec);

// Floats in a row of a layer's output. Layer -1 is the input.
int64_t network_spec_width(const NetworkSpec *spec, int layer);
