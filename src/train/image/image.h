// What training does differently when rows are images.
#pragma once

#include "train/plan.h"

// Two convolutions with pooling, then a dense layer.
NetworkSpec image_predictor_spec(Shape image, int outputs);

// Four convolutions, a narrow dense bottleneck, and four transposed ones that end in a logit for
// each pixel.
NetworkSpec image_masker_spec(Shape image);

// Local. Sets what the options may then override, for convolutional networks. It leaves out the
// pixels that the masker may hide, and its bandwidths.
void image_set_defaults(const TrainingData *data, TrainPlan *plan);

// Collective, and the same on any number of ranks. The masker's bandwidths, from the distances
// between neighbouring images.
Status image_bandwidths(Comm comm, const TrainingData *data, uint64_t seed, Bandwidths *bandwidths);
