#include "nn/network.h"

#include "base/numbers.h"
#include "nn/layer.h"

#include <math.h>
#include <string.h>

struct NetworkPass {
    Loops loops;
    int64_t rows;
    const float *input;
    float *outputs[MAX_LAYERS];
    float *deltas[2]; // a layer reads one and writes the other
    float *scratch;
};

Network network_create(Arena *arena, const NetworkSpec *spec) {
    Network network = {.spec = *spec};
    for (int l = 0; l < spec->layer_count; l++) {
        const LayerSizes sizes = layer_sizes(layer_of(spec, l));
        network.weights_at[l] = network.parameter_count;
        network.biases_at[l] = network.weights_at[l] + sizes.weights;
        network.parameter_count = network.biases_at[l] + sizes.biases;
    }
    network.parameters = ARENA_ARRAY(arena, float, network.parameter_count);
    return network;
}

void network_initialise(Network *network, RandomKey key, double gain) {
    const int last = network->spec.layer_count - 1;
    for (int l = 0; l <= last; l++) {
        const LayerSizes sizes = layer_sizes(layer_of(&network->spec, l));
        float *parameters = network->parameters + network->weights_at[l];
        Random random = random_stream(key, l);
        for (int64_t i = 0; i < sizes.weights + sizes.biases; i++) {
            const double bound = i < sizes.weights ? gain : l < last ? 1 : 0;
            parameters[i] = (float)((2 * random_uniform(&random) - 1) * bound / sqrt(sizes.fan_in));
        }
    }
}

static int64_t widest_output(const NetworkSpec *spec) {
    int64_t widest = 0;
    for (int l = 0; l < spec->layer_count; l++)
        widest = max_i64(widest, network_spec_width(spec, l));
    return widest;
}

NetworkPass *pass_create(Arena *arena, const NetworkSpec *spec, int64_t max_rows) {
    NetworkPass *pass = ARENA_ARRAY(arena, NetworkPass, 1);
    if (!pass)
        return NULL;
    int64_t scratch = 0;
    for (int l = 0; l < spec->layer_count; l++) {
        pass->outputs[l] = ARENA_ARRAY(arena, float, network_spec_width(spec, l) * max_rows);
        scratch = max_i64(scratch, layer_sizes(layer_of(spec, l)).scratch);
    }
    for (int i = 0; i < 2; i++)
        pass->deltas[i] = ARENA_ARRAY(arena, float, widest_output(spec) * max_rows);
    pass->scratch = ARENA_ARRAY(arena, float, scratch);
    pass->loops = loops_chosen();
    return pass;
}

int64_t pass_bytes_per_row(const NetworkSpec *spec) {
    int64_t floats = 2 * widest_output(spec);
    for (int l = 0; l < spec->layer_count; l++)
        floats += network_spec_width(spec, l);
    return floats * (int64_t)sizeof(float);
}

const float *pass_output(const NetworkPass *pass, int layer) {
    return layer < 0 ? pass->input : pass->outputs[layer];
}

static LayerCall call_of(const Network *network, const NetworkPass *pass, int l) {
    return (LayerCall){.layer = layer_of(&network->spec, l),
                       .loops = &pass->loops,
                       .rows = pass->rows,
                       .weights = network->parameters + network->weights_at[l],
                       .biases = network->parameters + network->biases_at[l],
                       .input = pass_output(pass, l - 1),
                       .output = pass->outputs[l],
                       .scratch = pass->scratch};
}

const float *network_forward(const Network *network, NetworkPass *pass, const float *input,
                             int64_t rows) {
    pass->input = input;
    pass->rows = rows;
    for (int l = 0; rows > 0 && l < network->spec.layer_count; l++) {
        const LayerCall call = call_of(network, pass, l);
        layer_methods(call.layer)->forward(&call);
    }
    return pass->outputs[network->spec.layer_count - 1];
}

// Takes the gradient of a layer's output back through its ReLU and biases. `delta` may be reused.
static const float *deactivate(const LayerCall *call, const float *arriving, float *delta,
                               float *bias_gradient) {
    const LayerSpec spec = call->layer.spec;
    const int64_t biases = layer_sizes(call->layer).biases;
    if (biases == 0)
        return arriving;
    call->loops->deactivate(arriving, spec.relu ? call->output : NULL,
                            call->rows * shape_size(spec.output) / biases, biases, delta,
                            bias_gradient);
    return delta;
}

static void tell(const GradientListener *listener, float *gradient, int64_t first) {
    if (listener)
        listener->is_final(listener->context, gradient, first);
}

void network_backward(const Network *network, NetworkPass *pass, const OutputGradients *outside,
                      float *gradient, float *input_gradient, const GradientListener *listener) {
    const NetworkSpec *spec = &network->spec;
    int top = pass->rows > 0 ? spec->layer_count - 1 : -1;
    while (top >= 0 && !outside->at[top])
        top--;
    const int64_t reached =
        top + 1 < spec->layer_count ? network->weights_at[top + 1] : network->parameter_count;
    memset(gradient + reached, 0, (network->parameter_count - reached) * sizeof *gradient);
    if (top < 0 && input_gradient)
        memset(input_gradient, 0, pass->rows * shape_size(spec->input) * sizeof *input_gradient);

    for (int l = spec->layer_count - 1; l > top; l--)
        tell(listener, gradient, network->weights_at[l]);
    for (int l = top; l >= 0; l--) {
        const LayerCall call = call_of(network, pass, l);
        float *delta = pass->deltas[l % 2];
        if (l < top && outside->at[l])
            pass->loops.add(outside->at[l], pass->rows * network_spec_width(spec, l), delta);
        const LayerGradients gradients = {
            .output = deactivate(&call, l == top ? outside->at[l] : delta, delta,
                                 gradient + network->biases_at[l]),
            .weights = gradient + network->weights_at[l],
            .input = l > 0 ? pass->deltas[(l - 1) % 2] : input_gradient,
        };
        const LayerMethods *methods = layer_methods(call.layer);
        methods->backward(&call, gradients);
        tell(listener, gradient, network->weights_at[l]);
        if (methods->pass_down && gradients.input)
            methods->pass_down(&call, gradients);
    }
}
