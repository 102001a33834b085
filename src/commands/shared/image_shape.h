// Which tables hold images, and of what shape. All functions are local, with the same result on
// every rank.
#pragma once

#include "commands/shared/inputs.h"
#include "model/model.h"

// From the text of --image, which may be NULL, and the open tables. Zero when they are not images.
Status image_shape_choose(const char *given, const Inputs *inputs, Shape *image);

// Refuses features that do not fill the image exactly.
Status image_shape_check_features(Shape image, const Inputs *inputs);

// Refuses images of another shape than a model's. Their columns' names alone would pass.
Status image_shape_check_model(const Table *table, const Model *model);
