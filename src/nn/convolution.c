// A convolution maps a fine image to a coarse one, with a pixel for each window:
//
//     coarse[pixels][depth] = unfold(fine)[pixels][patch] · weights[patch][depth]
//
// where a patch is [window][window][fine channels]. Its transpose is fine = fold(coarse ·
// weightsᵀ), so each is the other's backward pass. Windows are unfolded a band of lines at a time,
// which keeps the patches in cache.
#include "base/numbers.h"
#include "nn/layer.h"
#include "nn/matrix.h"

#include <string.h>

// Up to this many multiplications, OpenBLAS works on the operands in place instead of packing them.
enum { SMALL_PRODUCT = 1000000, MAX_BAND_FLOATS = 1 << 15, MIN_BAND_PIXELS = 48 };

typedef struct {
    Shape fine, coarse;
    Windows windows; // `lines` is that of a full band
    int64_t patch, depth;
    int64_t origin; // of the fine image in its padded copy
    int64_t padded_size, patches_size;
} Geometry;

static Geometry geometry_of(Layer layer) {
    const bool transposed = layer.spec.kind == LAYER_TRANSPOSED_CONVOLUTION;
    const Shape fine = transposed ? layer.spec.output : layer.input;
    const Shape coarse = transposed ? layer.input : layer.spec.output;
    const int window = layer.spec.window, stride = layer.spec.stride, margin = (window - 1) / 2;
    const int64_t line = (int64_t)(fine.width + window - 1) * fine.channels;
    const int64_t patch = (int64_t)window * window * fine.channels;

    const int64_t floats = min_i64(SMALL_PRODUCT / coarse.channels, MAX_BAND_FLOATS);
    const int64_t max_lines = max_i64(max_i64(floats / patch, MIN_BAND_PIXELS) / coarse.width, 1);
    const int lines = (int)divide_up(coarse.height, divide_up(coarse.height, max_lines));
    return (Geometry){
        .fine = fine,
        .coarse = coarse,
        .windows = {lines, coarse.width, window, window * fine.channels, stride * line,
                    (int64_t)stride * fine.channels, line},
        .patch = patch,
        .depth = coarse.channels,
        .origin = margin * (line + fine.channels),
        .padded_size = round_up((fine.height + window - 1) * line + LANES, LANES),
        .patches_size = round_up(patch * lines * coarse.width + LANES, LANES),
    };
}

static LayerSizes sizes(Layer layer) {
    const Geometry g = geometry_of(layer);
    // Of a transposed convolution's taps, one in stride² reaches a given output pixel.
    const double taps = layer.spec.kind == LAYER_CONVOLUTION
                            ? square(layer.spec.window)
                            : square((double)layer.spec.window / layer.spec.stride);
    return (LayerSizes){.weights = g.patch * g.depth,
                        .biases = layer.spec.output.channels,
                        .scratch = g.padded_size + g.patches_size + g.patch * g.depth,
                        .fan_in = taps * layer.input.channels};
}

typedef struct {
    Windows windows;
    int64_t pixels;
    int64_t padded_at, coarse_at;
} Band;

static Band band_at(const Geometry *g, int line) {
    Band band = {g->windows, .padded_at = line * g->windows.line_step,
                 .coarse_at = line * g->depth * g->coarse.width};
    band.windows.lines = (int)min_i64(g->windows.lines, g->coarse.height - line);
    band.pixels = (int64_t)band.windows.lines * g->coarse.width;
    return band;
}

static void copy_lines(const Geometry *g, const float *from, int64_t from_step, float *to,
                       int64_t to_step) {
    for (int y = 0; y < g->fine.height; y++)
        memcpy(to + y * to_step, from + y * from_step,
               sizeof *to * g->fine.width * g->fine.channels);
}

static void activate(const LayerCall *call, float *values, int64_t pixels) {
    const LayerSpec spec = call->layer.spec;
    call->loops->activate(values, pixels, spec.output.channels, call->biases, spec.relu);
}

// The products that need the patches of `fine`. Those with a NULL result are left out.
typedef struct {
    const float *fine;
    float *coarse; // = patches · weights
    bool activated;
    const float *partner;   // shaped like coarse
    float *weight_gradient; // = patchesᵀ · partner
} Gather;

static void gather(const LayerCall *call, Gather task) {
    const Geometry g = geometry_of(call->layer);
    float *padded = call->scratch, *patches = padded + g.padded_size;
    memset(padded, 0, g.padded_size * sizeof *padded);
    for (int64_t i = 0; i < call->rows; i++) {
        copy_lines(&g, task.fine + i * shape_size(g.fine), (int64_t)g.fine.width * g.fine.channels,
                   padded + g.origin, g.windows.image_line);
        for (int line = 0; line < g.coarse.height; line += g.windows.lines) {
            const Band band = band_at(&g, line);
            const int64_t at = i * shape_size(g.coarse) + band.coarse_at;
            call->loops->unfold(&band.windows, padded + band.padded_at, patches);
            if (task.coarse)
                multiply(band.pixels, g.depth, g.patch, patches, call->weights, task.coarse + at);
            if (task.activated)
                activate(call, task.coarse + at, band.pixels);
            if (task.weight_gradient)
                sum_outer_products(g.patch, g.depth, band.pixels, patches, task.partner + at,
                                   at == 0 ? 0 : 1, task.weight_gradient);
        }
    }
}

// fine = fold(coarse · weightsᵀ)
static void scatter(const LayerCall *call, const float *coarse, float *fine, bool activated) {
    const Geometry g = geometry_of(call->layer);
    float *padded = call->scratch, *patches = padded + g.padded_size;
    // OpenBLAS's in-place kernels need the transpose written out.
    float *transposed = patches + g.patches_size;
    for (int64_t p = 0; p < g.patch; p++)
        for (int64_t c = 0; c < g.depth; c++)
            transposed[c * g.patch + p] = call->weights[p * g.depth + c];

    for (int64_t i = 0; i < call->rows; i++) {
        memset(padded, 0, g.padded_size * sizeof *padded);
        for (int line = 0; line < g.coarse.height; line += g.windows.lines) {
            const Band band = band_at(&g, line);
            multiply(band.pixels, g.patch, g.depth,
                     coarse + i * shape_size(g.coarse) + band.coarse_at, transposed, patches);
            call->loops->fold(&band.windows, patches, padded + band.padded_at);
        }
        float *image = fine + i * shape_size(g.fine);
        copy_lines(&g, padded + g.origin, g.windows.image_line, image,
                   (int64_t)g.fine.width * g.fine.channels);
        if (activated)
            activate(call, image, (int64_t)g.fine.height * g.fine.width);
    }
}

static void forward(const LayerCall *call) {
    gather(call, (Gather){call->input, call->output, .activated = true});
}

static void backward(const LayerCall *call, LayerGradients d) {
    gather(call, (Gather){call->input, .partner = d.output, .weight_gradient = d.weights});
    if (d.input)
        scatter(call, d.output, d.input, false);
}

static void transposed_forward(const LayerCall *call) {
    scatter(call, call->input, call->output, true);
}

static void transposed_backward(const LayerCall *call, LayerGradients d) {
    gather(call, (Gather){d.output, d.input, .partner = call->input, .weight_gradient = d.weights});
}

const LayerMethods convolution_methods = {sizes, forward, backward, NULL};
const LayerMethods transposed_convolution_methods = {sizes, transposed_forward, transposed_backward,
                                                     NULL};
