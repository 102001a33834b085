// Every kind of layer against a float64 network written straight from the definitions, and every
// gradient against finite differences of that network.
#include "base/isa.h"
#include "base/numbers.h"
#include "nn/network.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

static int64_t pixel_at(Shape shape, int y, int x) {
    return ((int64_t)y * shape.width + x) * shape.channels;
}

// One tap of a window, which joins a pixel of the fine image with one of the coarse image.
static void reference_tap(LayerSpec layer, Shape fine, int64_t f, Shape coarse, int64_t c,
                          const double *weights, const double *in, double *out) {
    for (int a = 0; a < fine.channels; a++)
        if (layer.kind == LAYER_MAX_POOL)
            out[c + a] = fmax(out[c + a], in[f + a]);
        else
            for (int b = 0; b < coarse.channels; b++)
                if (layer.kind == LAYER_CONVOLUTION)
                    out[c + b] += weights[a * coarse.channels + b] * in[f + a];
                else
                    out[f + a] += weights[a * coarse.channels + b] * in[c + b];
}

static void reference_windows(LayerSpec layer, Shape input, const double *weights, const double *in,
                              double *out) {
    const bool transposed = layer.kind == LAYER_TRANSPOSED_CONVOLUTION;
    const bool pool = layer.kind == LAYER_MAX_POOL;
    const Shape fine = transposed ? layer.output : input,
                coarse = transposed ? input : layer.output;
    const int margin = pool ? 0 : (layer.window - 1) / 2;
    for (int y = 0; y < coarse.height; y++)
        for (int x = 0; x < coarse.width; x++)
            for (int tap = 0; tap < layer.window * layer.window; tap++) {
                const int v = y * layer.stride + tap / layer.window - margin;
                const int u = x * layer.stride + tap % layer.window - margin;
                if (v >= 0 && v < fine.height && u >= 0 && u < fine.width)
                    reference_tap(layer, fine, pixel_at(fine, v, u), coarse, pixel_at(coarse, y, x),
                                  weights + (pool ? 0 : tap * fine.channels * coarse.channels), in,
                                  out);
            }
}

static void reference_layer(const Network *network, int l, const double *parameters,
                            const double *in, double *out) {
    const LayerSpec layer = network->spec.layers[l];
    const Shape input = l == 0 ? network->spec.input : network->spec.layers[l - 1].output;
    const int64_t outputs = shape_size(layer.output);
    const double *weights = parameters + network->weights_at[l];
    const double *biases = parameters + network->biases_at[l];
    for (int64_t j = 0; j < outputs; j++)
        out[j] = layer.kind == LAYER_MAX_POOL ? -INFINITY
                 : layer.kind == LAYER_DENSE  ? biases[j]
                                              : biases[j % layer.output.channels];
    if (layer.kind == LAYER_DENSE)
        for (int64_t i = 0; i < shape_size(input) * outputs; i++)
            out[i % outputs] += in[i / outputs] * weights[i];
    else
        reference_windows(layer, input, weights, in, out);
    for (int64_t j = 0; layer.relu && j < outputs; j++)
        out[j] = fmax(out[j], 0);
}

// The loss is Σ over layers of outside · output.
typedef struct {
    Network network;
    int rows;
    OutputGradients outside;
    double *parameters, *input, *outputs[MAX_LAYERS];
} Reference;

static double reference_loss(const Reference *r) {
    const NetworkSpec *spec = &r->network.spec;
    double loss = 0;
    for (int l = 0; l < spec->layer_count; l++) {
        const int64_t inputs = network_spec_width(spec, l - 1),
                      outputs = network_spec_width(spec, l);
        for (int i = 0; i < r->rows; i++)
            reference_layer(&r->network, l, r->parameters,
                            (l == 0 ? r->input : r->outputs[l - 1]) + i * inputs,
                            r->outputs[l] + i * outputs);
        for (int64_t j = 0; r->outside.at[l] && j < r->rows * outputs; j++)
            loss += r->outside.at[l][j] * r->outputs[l][j];
    }
    return loss;
}

static float *random_floats(Arena *arena, Random *random, int64_t count) {
    float *values = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)random_normal(random);
    return values;
}

static double *widened(Arena *arena, const float *values, int64_t count) {
    double *wide = ARENA_ARRAY(arena, double, count);
    for (int64_t i = 0; i < count; i++)
        wide[i] = values[i];
    return wide;
}

// Along random directions, so that every entry is checked in a few evaluations.
static void check_slopes(const Reference *r, Random *random, double *values, const float *gradient,
                         int64_t count) {
    SCOPED_ARENA(arena);
    const double step = 1e-9;
    for (int trial = 0; trial < 2 && count > 0; trial++) {
        const float *direction = random_floats(&arena, random, count);
        double slope = 0, size = 0, ends[2];
        for (int64_t i = 0; i < count; i++) {
            slope += (double)gradient[i] * direction[i];
            size += square(gradient[i]);
        }
        const double moves[] = {step, -2 * step, step};
        for (int move = 0; move < 3; move++) {
            for (int64_t i = 0; i < count; i++)
                values[i] += moves[move] * direction[i];
            if (move < 2)
                ends[move] = reference_loss(r);
        }
        ck_assert_double_eq_tol(slope, (ends[0] - ends[1]) / (2 * step), 1e-4 * (1 + sqrt(size)));
    }
}

// Bit l of `fed` gives layer l an outside gradient.
static void check_network(const NetworkSpec *spec, int rows, unsigned fed, Random *random) {
    ck_assert_ok(network_spec_check(spec));
    SCOPED_ARENA(arena);
    Reference r = {.network = network_create(&arena, spec), .rows = rows};
    const int64_t count = r.network.parameter_count, inputs = rows * shape_size(spec->input);
    ck_assert_int_eq(count, network_spec_parameters(spec));
    network_initialise(&r.network, (RandomKey){random_word(random)}, 2);
    for (int64_t i = r.network.biases_at[spec->layer_count - 1]; i < count; i++)
        r.network.parameters[i] = (float)random_normal(random);
    const float *input = random_floats(&arena, random, inputs);
    r.parameters = widened(&arena, r.network.parameters, count);
    r.input = widened(&arena, input, inputs);
    for (int l = 0; l < spec->layer_count; l++) {
        r.outputs[l] = ARENA_ARRAY(&arena, double, network_spec_width(spec, l) * rows);
        if (fed >> l & 1)
            r.outside.at[l] = random_floats(&arena, random, rows * network_spec_width(spec, l));
    }
    NetworkPass *pass = pass_create(&arena, spec, rows);
    float *gradient = random_floats(&arena, random, count);
    float *input_gradient = random_floats(&arena, random, inputs);
    float *without_input = random_floats(&arena, random, count);
    network_forward(&r.network, pass, input, rows);
    network_backward(&r.network, pass, &r.outside, gradient, input_gradient, NULL);
    network_backward(&r.network, pass, &r.outside, without_input, NULL, NULL);
    ck_assert_mem_eq(gradient, without_input, count * sizeof *gradient);

    reference_loss(&r);
    for (int l = 0; l < spec->layer_count; l++) {
        double error = 0;
        for (int64_t j = 0; j < rows * network_spec_width(spec, l); j++)
            error += square(pass_output(pass, l)[j] - r.outputs[l][j]);
        ck_assert_double_le(error, 1e-10 * (double)(rows * network_spec_width(spec, l)));
    }
    for (int l = 0; l < spec->layer_count; l++) {
        const int64_t weights = r.network.weights_at[l], biases = r.network.biases_at[l];
        const int64_t end = l + 1 < spec->layer_count ? r.network.weights_at[l + 1] : count;
        check_slopes(&r, random, r.parameters + weights, gradient + weights, biases - weights);
        check_slopes(&r, random, r.parameters + biases, gradient + biases, end - biases);
    }
    check_slopes(&r, random, r.input, input_gradient, inputs);
}

static int between(Random *random, int low, int high) {
    return low + (int)random_below(random, high - low + 1);
}

static int random_channels(Random *random) {
    static const int choices[] = {1, 1, 2, 3, 16, 19, 32};
    return choices[random_below(random, LENGTH_OF(choices))];
}

static LayerSpec random_layer(Random *random, LayerKind kind, Shape input) {
    LayerSpec layer = {kind, .relu = between(random, 0, 1)};
    if (kind == LAYER_DENSE) {
        layer.output = (Shape){between(random, 1, 3), between(random, 1, 3), between(random, 1, 9)};
        return layer;
    }
    layer.stride = between(random, 1, 3);
    layer.window = kind == LAYER_MAX_POOL ? layer.stride : between(random, layer.stride, 4);
    layer.output = (Shape){(int)divide_up(input.height, layer.stride),
                           (int)divide_up(input.width, layer.stride), random_channels(random)};
    if (kind == LAYER_TRANSPOSED_CONVOLUTION) {
        layer.output.height = input.height * layer.stride - between(random, 0, layer.stride - 1);
        layer.output.width = input.width * layer.stride - between(random, 0, layer.stride - 1);
    }
    if (kind == LAYER_MAX_POOL) {
        layer.output.channels = input.channels;
        layer.relu = 0;
    }
    return layer;
}

static Random start_on_isa(int isa, const char *purpose) {
    setenv("MMD_DIST_ISA", isa_name(isa), 1);
    return random_stream(random_key(0, purpose), isa);
}

START_TEST(each_kind_of_layer_matches_the_reference) {
    Random random = start_on_isa(_i, "layers");
    for (int trial = 0; trial < 100; trial++) {
        NetworkSpec spec = {
            .input = {between(&random, 1, 9), between(&random, 1, 9), random_channels(&random)},
            .layer_count = 1};
        spec.layers[0] = random_layer(&random, LAYER_DENSE + trial % 4, spec.input);
        check_network(&spec, between(&random, 1, 3), 1, &random);
    }
}

START_TEST(stacks_take_gradients_at_any_layers) {
    Random random = start_on_isa(_i, "stacks");
    for (unsigned fed = 0; fed < 16; fed++) {
        NetworkSpec spec = {.input = {between(&random, 2, 4), between(&random, 2, 4), 2},
                            .layer_count = 4};
        for (int l = 0; l < 4; l++)
            spec.layers[l] = random_layer(&random, between(&random, LAYER_DENSE, LAYER_MAX_POOL),
                                          l == 0 ? spec.input : spec.layers[l - 1].output);
        check_network(&spec, 2, fed, &random);
    }
}

START_TEST(images_of_several_bands_match_the_reference) {
    Random random = start_on_isa(_i, "bands");
    const NetworkSpec spec = {{37, 21, 16},
                              2,
                              {{LAYER_CONVOLUTION, 1, 3, 1, {37, 21, 3}},
                               {LAYER_TRANSPOSED_CONVOLUTION, 0, 4, 2, {73, 42, 5}}}};
    check_network(&spec, 2, 2, &random);
}

START_TEST(an_mlp_matches_the_reference_with_many_rows_or_none) {
    Random random = start_on_isa(_i, "mlp");
    const NetworkSpec spec = network_spec_mlp(5, (const int[]){64, 21, 16}, 3, 1);
    check_network(&spec, 131, 0xe, &random);
    check_network(&spec, 0, 0xe, &random);
}

START_TEST(equal_maxima_share_one_gradient_and_nan_is_passed_on) {
    start_on_isa(_i, "ties");
    SCOPED_ARENA(arena);
    const NetworkSpec spec = {{2, 4, 1}, 1, {{LAYER_MAX_POOL, 0, 2, 2, {1, 2, 1}}}};
    const Network network = network_create(&arena, &spec);
    NetworkPass *pass = pass_create(&arena, &spec, 1);
    const float input[] = {0, 7, 1, NAN, 7, 7, 2, 3}, outside[] = {5, 1};
    float gradient[8];
    const float *output = network_forward(&network, pass, input, 1);
    ck_assert(output[0] == 7 && isnan(output[1]));
    network_backward(&network, pass, &(OutputGradients){{outside}}, network.parameters, gradient,
                     NULL);
    ck_assert(gradient[0] == 0 && gradient[1] == 5 && gradient[4] == 0 && gradient[5] == 0);
}

START_TEST(descriptions_that_do_not_fit_are_refused) {
    static const LayerSpec faulty[] = {
        {0, 0, 0, 0, {1, 1, 1}},
        {5, 0, 0, 0, {1, 1, 1}},
        {LAYER_DENSE, 2, 0, 0, {1, 1, 1}},
        {LAYER_DENSE, 0, 3, 1, {1, 1, 1}},
        {LAYER_DENSE, 0, 0, 0, {1, 1, 0}},
        {LAYER_DENSE, 0, 0, 0, {-1, -1, 1}},
        {LAYER_DENSE, 0, 0, 0, {INT32_MAX, INT32_MAX, INT32_MAX}},
        {LAYER_CONVOLUTION, 0, 3, 0, {5, 6, 1}},
        {LAYER_CONVOLUTION, 0, 1, 2, {3, 3, 1}},
        {LAYER_CONVOLUTION, 0, 99, 1, {5, 6, 1}},
        {LAYER_CONVOLUTION, 0, 3, 2, {2, 3, 1}},
        {LAYER_TRANSPOSED_CONVOLUTION, 0, 4, 2, {11, 12, 1}},
        {LAYER_MAX_POOL, 0, 3, 2, {3, 3, 2}},
        {LAYER_MAX_POOL, 0, 2, 2, {3, 3, 1}},
        {LAYER_MAX_POOL, 1, 2, 2, {3, 3, 2}},
    };
    for (int i = 0; i < LENGTH_OF(faulty); i++)
        ck_assert_msg(network_spec_check(&(NetworkSpec){{5, 6, 2}, 1, {faulty[i]}}) ==
                          STATUS_BAD_INPUT,
                      "case %d", i);
    ck_assert(network_spec_check(&(NetworkSpec){.input = {5, 6, 2}, .layer_count = 0}) ==
              STATUS_BAD_INPUT);
    ck_assert(network_spec_check(&(NetworkSpec){
                  .input = {5, 6, 2}, .layer_count = MAX_LAYERS + 1}) == STATUS_BAD_INPUT);
    const NetworkSpec no_input = network_spec_mlp(0, NULL, 0, 1);
    ck_assert(network_spec_check(&no_input) == STATUS_BAD_INPUT);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_kind_of_layer_matches_the_reference, 0, ISA_COUNT);
    tcase_add_loop_test(tests, stacks_take_gradients_at_any_layers, 0, ISA_COUNT);
    tcase_add_loop_test(tests, images_of_several_bands_match_the_reference, 0, ISA_COUNT);
    tcase_add_loop_test(tests, an_mlp_matches_the_reference_with_many_rows_or_none, 0, ISA_COUNT);
    tcase_add_loop_test(tests, equal_maxima_share_one_gradient_and_nan_is_passed_on, 0, ISA_COUNT);
    tcase_add_test(tests, descriptions_that_do_not_fit_are_refused);
}
