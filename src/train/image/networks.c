// Tables 2 and 3 of the paper, for any size of image.
#include "train/image/image.h"

enum { BOTTLENECK = 32 };

static Shape last_shape(const NetworkSpec *spec) {
    return spec->layer_count > 0 ? spec->layers[spec->layer_count - 1].output : spec->input;
}

static void append(NetworkSpec *spec, LayerSpec layer) {
    spec->layers[spec->layer_count++] = layer;
}

static Shape shrunk(Shape shape, int stride, int channels) {
    return (Shape){(int)divide_up(shape.height, stride), (int)divide_up(shape.width, stride),
                   channels};
}

static void convolve(NetworkSpec *spec, int stride, int channels) {
    append(spec, (LayerSpec){.kind = LAYER_CONVOLUTION,
                             .relu = 1,
                             .window = 3,
                             .stride = stride,
                             .output = shrunk(last_shape(spec), stride, channels)});
}

static void pool(NetworkSpec *spec) {
    const Shape shape = last_shape(spec);
    append(spec, (LayerSpec){.kind = LAYER_MAX_POOL,
                             .relu = 0,
                             .window = 2,
                             .stride = 2,
                             .output = shrunk(shape, 2, shape.channels)});
}

NetworkSpec image_predictor_spec(Shape image, int outputs) {
    NetworkSpec spec = {.input = image};
    convolve(&spec, 1, 16);
    pool(&spec);
    convolve(&spec, 1, 32);
    pool(&spec);
    append(&spec, (LayerSpec){.kind = LAYER_DENSE, .output = {1, 1, outputs}});
    return spec;
}

NetworkSpec image_masker_spec(Shape image) {
    NetworkSpec spec = {.input = image};
    convolve(&spec, 1, 16);
    convolve(&spec, 2, 16);
    convolve(&spec, 1, 32);
    convolve(&spec, 2, 32);
    append(&spec, (LayerSpec){.kind = LAYER_DENSE, .relu = 1, .output = {1, 1, BOTTLENECK}});
    append(&spec, (LayerSpec){.kind = LAYER_DENSE, .relu = 1, .output = shrunk(image, 4, 32)});
    append(&spec, (LayerSpec){.kind = LAYER_TRANSPOSED_CONVOLUTION,
                              .relu = 1,
                              .window = 4,
                              .stride = 2,
                              .output = shrunk(image, 2, 32)});
    append(&spec, (LayerSpec){.kind = LAYER_TRANSPOSED_CONVOLUTION,
                              .relu = 1,
                              .window = 3,
                              .stride = 1,
                              .output = shrunk(image, 2, 32)});
    append(&spec, (LayerSpec){.kind = LAYER_TRANSPOSED_CONVOLUTION,
                              .relu = 1,
                              .window = 4,
                              .stride = 2,
                              .output = shrunk(image, 1, 16)});
    append(&spec, (LayerSpec){.kind = LAYER_TRANSPOSED_CONVOLUTION,
                              .relu = 0,
                              .window = 3,
                              .stride = 1,
                              .output = shrunk(image, 1, 1)});
    return spec;
}
