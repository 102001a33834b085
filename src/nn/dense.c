// output = input · weights + biases, with weights[inputs][outputs].
#include "nn/layer.h"
#include "nn/matrix.h"

static LayerSizes sizes(Layer layer) {
    const int64_t inputs = shape_size(layer.input), outputs = shape_size(layer.spec.output);
    return (LayerSizes){.weights = inputs * outputs, .biases = outputs, .fan_in = (double)inputs};
}

static void forward(const LayerCall *call) {
    const Layer layer = call->layer;
    const int64_t inputs = shape_size(layer.input), outputs = shape_size(layer.spec.output);
    multiply(call->rows, outputs, inputs, call->input, call->weights, call->output);
    call->loops->activate(call->output, call->rows, outputs, call->biases, layer.spec.relu);
}

static void backward(const LayerCall *call, LayerGradients d) {
    const Layer layer = call->layer;
    const int64_t inputs = shape_size(layer.input), outputs = shape_size(layer.spec.output);
    sum_outer_products(inputs, outputs, call->rows, call->input, d.output, 0, d.weights);
}

static void pass_down(const LayerCall *call, LayerGradients d) {
    const Layer layer = call->layer;
    const int64_t inputs = shape_size(layer.input), outputs = shape_size(layer.spec.output);
    multiply_by_transpose(call->rows, inputs, outputs, d.output, call->weights, d.input);
}

const LayerMethods dense_methods = {sizes, forward, backward, pass_down};
