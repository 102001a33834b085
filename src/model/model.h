// A trained predictor: boosted trees, the average of some networks of one description, or a blend
// of the two.
#pragma once

#include "boost/forest.h"
#include "model/drifted.h"
#include "model/target.h"
#include "model/unfamiliar.h"

enum { MAX_MEMBERS = 1000 };

typedef struct {
    InputLayout layout;
    Target target;
    DriftedColumns drifted;
    SeenRows seen;
    NetworkSpec spec;
    int members;       // 0 without networks
    float *parameters; // [members][network_spec_parameters]
    Forest forest;
    double network_share; // of a blend, in rows that lie within the training ranges
} Model;

static inline bool model_has_trees(const Model *model) {
    return model->forest.members > 0;
}

// The part of their share that a blend's networks keep in this row, which falls as a number
// leaves its training range.
double network_trust(const Model *model, const float *row);

// One part of a blend alone.
static inline Model model_trees(Model model) {
    model.members = 0;
    return model;
}

static inline Model model_networks(Model model) {
    model.forest = (Forest){0};
    return model;
}

// Collective. Gives this rank's rows of cells [target_prediction_width] numbers each, in the arena.
// Class probabilities are averaged and blended, or outputs before these are decoded.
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
