// A landmark solution in a file, which weighs rows that it never saw. All functions are collective.
#pragma once

#include "encode/encoder.h"
#include "kmm/kmm.h"
#include "store/h5_writer.h"

#define LANDMARK_MODEL_FORMAT ((FileFormat){"landmark model", 1})

// Declare as `SCOPED(stored_landmark_model_release) StoredLandmarkModel stored = {0};`.
typedef struct {
    LandmarkModel model;
    Encoder encoder;
    float *centre; // subtracted from encoded rows
    Arena arena;
} StoredLandmarkModel;

// Adds the model to a file that was begun in LANDMARK_MODEL_FORMAT.
Status landmark_model_put(H5Writer *writer, const LandmarkModel *model, const Encoder *encoder,
                          const float *centre);

Status landmark_model_load(Comm comm, const char *path, StoredLandmarkModel *stored);
void stored_landmark_model_release(StoredLandmarkModel *stored); // local

// Weighs this rank's encoded rows, which it centres in place.
Status landmark_model_apply(const Job *job, const StoredLandmarkModel *stored, RowMatrix *rows,
                            double *weights);
