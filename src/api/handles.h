// What the public handles hold.
#pragma once

#include "commands/runner.h"
#include "commands/shared/saved_model.h"
#include "mmd_dist/mmd_dist.h"
#include "table/array/array.h"
#include "table/arrow/arrow.h"

struct mmd_dist_table {
    bool is_arrow;
    ArrowData arrow;
    ArrayData array;
    int64_t rows; // on this rank
};

struct mmd_dist_model {
    SavedModel saved;
    char *bytes, *target;
    int64_t size;
    uint64_t fingerprint; // of the bytes
    Arena arena;          // owns them
};

// Collective. The model that a run has trained, on every rank.
Status model_of_result(const Runner *runner, mmd_dist_model **made);

// An option's value as the caller gave it. A table or a model has the text <NAME>.
typedef struct {
    const char *name;
    char *text; // NULL when it is not set
    const mmd_dist_table *table;
    const mmd_dist_model *model;
} Setting;

struct mmd_dist_options {
    const Command *command;
    Setting settings[MAX_OPTIONS]; // in the order of a runner's options
    char *help;
    mmd_dist_progress_callback progress;
    mmd_dist_warning_callback warning;
    void *context;
};

// Local. runner_create, with the library's own options too.
Status library_runner_create(const Command *command, Comm comm, Runner *runner);
