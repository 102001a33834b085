// The largest value of each channel in windows that do not overlap.
#include "nn/layer.h"

static LayerSizes sizes(Layer layer) {
    (void)layer;
    return (LayerSizes){0};
}

static void forward(const LayerCall *call) {
    const Layer layer = call->layer;
    const int64_t inputs = shape_size(layer.input), outputs = shape_size(layer.spec.output);
    for (int64_t i = 0; i < call->rows; i++)
        call->loops->pool(layer.input, layer.spec.window, call->input + i * inputs,
                          call->output + i * outputs);
}

static void backward(const LayerCall *call, LayerGradients d) {
    const Layer layer = call->layer;
    const int64_t inputs = shape_size(layer.input), outputs = shape_size(layer.spec.output);
    for (int64_t i = 0; d.input && i < call->rows; i++)
        call->loops->unpool(layer.input, layer.spec.window, call->input + i * inputs,
                            call->output + i * outputs, d.output + i * outputs,
                            d.input + i * inputs);
}

const LayerMethods max_pool_methods = {sizes, forward, backward, NULL};
