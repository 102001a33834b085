// Two frames of one encoder, and how a kernel sees them.
#pragma once

#include "encode/views.h"
#include "kernel/kernel.h"

typedef struct {
    const Encoder *encoder;
    const Frame *frames[2]; // of the training and the test rows, each with its own weights
    // Views of their features, less the centre, since the kernel tiles are fastest near 0.
    const RowMatrix *train, *test;
    const float *centre;
    uint64_t seed;
} EncodedPair;

// Collective. Settles the bandwidths too; see bandwidth_settle.
// The arena owns the views.
Status encoded_pair_create(Job *job, const Frame *train, const Frame *test, uint64_t seed,
                           Bandwidths *bandwidths, Arena *arena, EncodedPair *pair);
