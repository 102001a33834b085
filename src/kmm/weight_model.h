// A solution that weighs rows that it never saw, and its file. Each kind has a format of its own.
#pragma once

#include "encode/views.h"
#include "kernel/kernel.h"
#include "store/h5_reader.h"
#include "store/h5_writer.h"

// The functions are local, except `weigh`. `parameters` is the kind's own struct.
typedef struct {
    FileFormat format;
    // Stores the arrays, and returns the other parameters, or NULL when memory runs out.
    json_t *(*put)(H5Writer *writer, const void *parameters);
    // Refuses what `put` could not have written.
    Status (*get)(const H5Reader *reader, const json_t *description, const Encoder *encoder,
                  Arena *arena, const void **parameters);
    // The rows are encoded and centred, from the frame's cells. The weights are clipped afterwards.
    Status (*weigh)(const Job *job, const void *parameters, const RowMatrix *rows,
                    const RowMatrix *cells, double *weights);
} WeightModelType;

typedef struct {
    const WeightModelType *type;
    const void *parameters;
    double bound;
    bool is_unmatched; // it gives odds for new rows, and not the fitted rows' weights
} WeightModel;

// Declare as `SCOPED(stored_weight_model_release) StoredWeightModel stored = {0};`.
typedef struct {
    WeightModel model;
    Encoder encoder;
    float *centre; // subtracted from encoded rows
    Arena arena;
} StoredWeightModel;

// Local. False unless the list holds valid bandwidths.
static inline bool bandwidths_from_json(const json_t *list, Bandwidths *bandwidths) {
    bool is_valid = json_array_size(list) >= 1 && json_array_size(list) <= MAX_BANDWIDTHS;
    for (size_t i = 0; is_valid && i < json_array_size(list); i++) {
        const double value = json_number_value(json_array_get(list, i));
        bandwidths->sigma[bandwidths->count++] = value;
        is_valid = value >= MIN_SIGMA && value <= MAX_SIGMA;
    }
    return is_valid;
}

// Collective. Begins a file and fills it; the caller commits it.
Status weight_model_write(Comm comm, const char *path, const json_t *provenance,
                          const WeightModel *model, const Encoder *encoder, const float *centre,
                          H5Writer *writer);

// Collective. The kind of model that a file holds, in any version; NULL for any other file.
const WeightModelType *weight_model_type_of(Comm comm, const char *path);

Status weight_model_load(Comm comm, const char *path, StoredWeightModel *stored); // collective
void stored_weight_model_release(StoredWeightModel *stored);

// Collective. Weighs this rank's rows of a frame that the stored encoder read.
Status weight_model_apply(const Job *job, const StoredWeightModel *stored, const Frame *frame,
                          double *weights);
