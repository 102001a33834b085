// What each kind of layer provides to the network. Private to this module.
#pragma once

#include "nn/loops.h"
#include "nn/spec.h"

#include <stddef.h>

typedef struct {
    LayerSpec spec;
    Shape input;
} Layer;

static inline Layer layer_of(const NetworkSpec *spec, int l) {
    return (Layer){spec->layers[l], l == 0 ? spec->input : spec->layers[l - 1].output};
}

// In floats. The biases repeat along a row of the output.
typedef struct {
    int64_t weights, biases, scratch;
    double fan_in;
} LayerSizes;

typedef struct {
    Layer layer;
    const Loops *loops;
    int64_t rows; // above 0
    const float *weights, *biases, *input;
    float *output, *scratch;
} LayerCall;

typedef struct {
    const float *output; // before the ReLU
    float *weights;      // overwritten
    float *input;        // overwritten; NULL when not wanted
} LayerGradients;

// `forward` includes the biases and the ReLU. The network differentiates those two itself. A
// layer that can find its input's gradient apart leaves that to `pass_down`, so that its weights'
// gradient is known sooner.
typedef struct {
    LayerSizes (*sizes)(Layer layer);
    void (*forward)(const LayerCall *call);
    void (*backward)(const LayerCall *call, LayerGradients gradients);
    void (*pass_down)(const LayerCall *call, LayerGradients gradients); // or NULL
} LayerMethods;

extern const LayerMethods dense_methods, convolution_methods, transposed_convolution_methods,
    max_pool_methods;

static inline const LayerMethods *layer_methods(Layer layer) {
    static const LayerMethods *const by_kind[] = {
        [LAYER_DENSE] = &dense_methods,
        [LAYER_CONVOLUTION] = &convolution_methods,
        [LAYER_TRANSPOSED_CONVOLUTION] = &transposed_convolution_methods,
        [LAYER_MAX_POOL] = &max_pool_methods,
    };
    return by_kind[layer.spec.kind];
}

static inline LayerSizes layer_sizes(Layer layer) {
    return layer_methods(layer)->sizes(layer);
}
