// The column to predict, and the way between its own units and a network's outputs.
#pragma once

#include "job/job.h"
#include "nn/task_loss.h"
#include "table/table.h"

#include <math.h>

enum { MAX_CLASSES = 10000 };

typedef enum { TASK_AUTO, TASK_REGRESSION, TASK_CLASSIFICATION } TaskKind;

typedef struct {
    const char *name;
    Names classes;      // none for regression
    bool is_logged;     // regression predicts (ln y − mean) / scale...
    double mean, scale; // ...or (y − mean) / scale
} Target;

// Collective. Chooses the task if it is TASK_AUTO, and gives this rank's rows their standardised
// value or class number, or NaN when they have no label. The arena owns the results.
Status target_fit(const Job *job, const Table *table, int column, TaskKind task, bool is_logged,
                  Arena *arena, Target *target, float **targets);

// Collective. Another table's labels, in the target's own units or as class numbers. NaN is no
// label, and UNKNOWN_CLASS one that the training table did not have.
enum { UNKNOWN_CLASS = -1 };
Status target_read_truth(const Target *target, const Table *table, int column, Arena *arena,
                         double **truth);

// From what target_fit gives to what target_read_truth gives, and back.
double target_decode(const Target *target, double encoded);
double target_encode(const Target *target, double value);

// In the target's own units, a size that its errors are of the order of.
static inline double target_unit(const Target *target) {
    return target->is_logged ? exp(target->mean) : target->scale;
}

static inline bool target_has_classes(const Target *target) {
    return target->classes.count > 0;
}

static inline const char *target_task_name(const Target *target) {
    return target_has_classes(target) ? "classification" : "regression";
}

static inline TaskLoss target_loss(const Target *target) {
    const int classes = target->classes.count;
    return classes == 0 ? LOSS_SQUARED_ERROR : classes == 2 ? LOSS_BINARY : LOSS_SOFTMAX;
}

// Of the network.
static inline int target_output_width(const Target *target) {
    return target->classes.count > 2 ? target->classes.count : 1;
}

// A prediction is one number, or a probability for each class.
static inline int target_prediction_width(const Target *target) {
    return target_has_classes(target) ? target->classes.count : 1;
}

// Probabilities are float32, so smaller ones cannot be told from 0 on the far side of 1 − p.
static inline double class_loss(double probability) {
    return -log(fmax(probability, 0x1p-24));
}

// The caller owns the result.
json_t *target_to_json(const Target *target);

// False for anything that target_to_json could not have written. Check arena_status afterwards.
bool target_from_json(const json_t *json, Arena *arena, Target *target);
