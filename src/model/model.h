// A trained predictor: one network, or the average of several of one description.
#pragma once

#include "model/drifted.h"
#include "model/target.h"

enum { MAX_MEMBERS = 1000 };

typedef struct {
    InputLayout layout;
    Target target;
    DriftedColumns drifted;
    NetworkSpec spec;
    int members;
    float *parameters; // [members][network_spec_parameters]
} Model;

// Collective. Gives this rank's rows of cells [target_prediction_width] numbers each, in the arena.
// The members' class probabilities are averaged, or their outputs before these are decoded.
Status model_predict(const Job *job, const Model *model, const RowMatrix *rows, Arena *arena,
                     double **predictions);

extern const FileFormat model_format;

// Collective.
Status model_save(Comm comm, const char *path, const json_t *provenance, const Model *model);

// Declare as `SCOPED(stored_model_release) StoredModel stored = {0};`.
typedef struct {
    Model model;
    Encoder encoder;
    Arena arena;
} StoredModel;

// Collective. Refuses a file whose parts do not fit together.
Status model_load(Comm comm, const char *path, StoredModel *stored);
void stored_model_release(StoredModel *stored);
