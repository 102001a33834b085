#include "nn/spec.h"

#include "base/numbers.h"
#include "nn/layer.h"

#include <stddef.h>

// These keep every size that BLAS is given within an int, padding and windows included.
enum { MAX_VALUES = 1 << 26, MAX_WINDOW = 15, MAX_WINDOW_CHANNELS = 1 << 16 };

NetworkSpec network_spec_mlp(int inputs, const int *hidden, int hidden_count, int outputs) {
    NetworkSpec spec = {.input = {1, 1, inputs}, .layer_count = hidden_count + 1};
    for (int l = 0; l < hidden_count; l++)
        spec.layers[l] = (LayerSpec){LAYER_DENSE, .relu = 1, .output = {1, 1, hidden[l]}};
    spec.layers[hidden_count] = (LayerSpec){LAYER_DENSE, .output = {1, 1, outputs}};
    return spec;
}

static bool is_usable(Shape shape) {
    return shape.height > 0 && shape.width > 0 && shape.channels > 0 &&
           (double)shape.height * shape.width * shape.channels <= MAX_VALUES;
}

static bool shrinks_to(Shape large, int stride, Shape small) {
    return divide_up(large.height, stride) == small.height &&
           divide_up(large.width, stride) == small.width;
}

// NULL for a sound layer.
static const char *fault_of(Layer layer) {
    const LayerSpec spec = layer.spec;
    if (spec.kind < LAYER_DENSE || spec.kind > LAYER_MAX_POOL || spec.relu < 0 || spec.relu > 1)
        return "is of an unknown kind";
    if (!is_usable(spec.output))
        return "has an output that is empty or too large";
    if (spec.kind == LAYER_DENSE)
        return spec.window == 0 && spec.stride == 0 ? NULL : "is dense, yet has a window";
    if (spec.stride < 1 || spec.stride > spec.window || spec.window > MAX_WINDOW)
        return "has an impossible window or stride";
    if (max_i64(layer.input.channels, spec.output.channels) > MAX_WINDOW_CHANNELS)
        return "has too many channels";
    if (spec.kind == LAYER_MAX_POOL &&
        (spec.relu || spec.window != spec.stride || spec.output.channels != layer.input.channels))
        return "is a pooling that overlaps, has a ReLU or changes the channels";
    const bool fits = spec.kind == LAYER_TRANSPOSED_CONVOLUTION
                          ? shrinks_to(spec.output, spec.stride, layer.input)
                          : shrinks_to(layer.input, spec.stride, spec.output);
    return fits ? NULL : "has an output whose size does not follow from its input";
}

Status network_spec_check(const NetworkSpec *spec) {
    if (spec->layer_count < 1 || spec->layer_count > MAX_LAYERS)
        return REFUSE("a network has 1 to %d layers, not %d", MAX_LAYERS, spec->layer_count);
    if (!is_usable(spec->input))
        return REFUSE("the network's input, %d x %d x %d, is empty or too large",
                      spec->input.height, spec->input.width, spec->input.channels);
    for (int l = 0; l < spec->layer_count; l++) {
        const char *fault = fault_of(layer_of(spec, l));
        if (fault)
            return REFUSE("layer %d of the network %s", l + 1, fault);
    }
    return STATUS_OK;
}

int64_t network_spec_parameters(const NetworkSpec *spec) {
    int64_t count = 0;
    for (int l = 0; l < spec->layer_count; l++) {
        const LayerSizes sizes = layer_sizes(layer_of(spec, l));
        count += sizes.weights + sizes.biases;
    }
    return count;
}

int64_t network_spec_width(const NetworkSpec *spec, int layer) {
    return shape_size(layer < 0 ? spec->input : spec->layers[layer].output);
}
