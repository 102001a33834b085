// A network's parameters, and a batch's way through it. A row's output depends on that row alone.
#pragma once

#include "base/arena.h"
#include "base/random.h"
#include "nn/spec.h"

typedef struct {
    NetworkSpec spec;
    int64_t parameter_count;
    float *parameters; // layer after layer, weights and then biases
    int64_t weights_at[MAX_LAYERS], biases_at[MAX_LAYERS];
} Network;

// The parameters are zero. The arena owns them; check arena_status afterwards.
Network network_create(Arena *arena, const NetworkSpec *spec);

// Weights are uniform within ±gain/√fan-in, and biases within ±1/√fan-in, but the last layer's are
// 0. A gain of 1 is PyTorch's default; √6 is He's, which deep networks need.
void network_initialise(Network *network, RandomKey key, double gain);

// The activations and scratch space of one batch. It serves any network of the same description.
typedef struct NetworkPass NetworkPass;

// The arena owns the result; check arena_status afterwards. max_rows may be 0.
NetworkPass *pass_create(Arena *arena, const NetworkSpec *spec, int64_t max_rows);

// What pass_create allocates for each row, for sizing batches.
int64_t pass_bytes_per_row(const NetworkSpec *spec);

// input is [rows][input width], and must stay unchanged until the backward call. Returns the last
// layer's output, [rows][its width].
const float *network_forward(const Network *network, NetworkPass *pass, const float *input,
                             int64_t rows);

// A layer's output in the last forward call, after its ReLU: [rows][network_spec_width].
const float *pass_output(const NetworkPass *pass, int layer);

// at[l] is ∂loss/∂(layer l's output) through the terms that read that output directly, as
// [rows][width], or NULL for none. The task loss gives the last layer's, and MMD a hidden one's.
typedef struct {
    const float *at[MAX_LAYERS];
} OutputGradients;

// Told, after each layer from the last down, that the gradient is final from place `first` on. The
// calls are the same for any rows, and for none.
typedef struct {
    void (*is_final)(void *context, float *gradient, int64_t first);
    void *context;
} GradientListener;

// Overwrites `gradient`, laid out like the parameters, with the sum over the rows of the last
// forward call: zeros for no rows. input_gradient is [rows][input width], or NULL to skip it.
// The listener may be NULL.
void network_backward(const Network *network, NetworkPass *pass, const OutputGradients *outside,
                      float *gradient, float *input_gradient, const GradientListener *listener);
