// Masked copies of the training table, for models that are trained elsewhere.
#pragma once

#include "table/writer.h"
#include "train/previews.h"

typedef struct {
    TablePlan file; // its path, provenance and keep_formulas; the rest is filled in here
    int64_t copies;
    bool keeps_original; // as a first, unmasked copy
} CopiesPlan;

// Collective, and resumable until the writing starts. Trains the plan's masker and writes `table`,
// of which data->train is the encoding, with a last column source_row. `summary` gains "rows",
// "missing_rates" and "history". `specimens` may be NULL.
Status write_masked_copies(Job *job, const TrainPlan *plan, const TrainingData *data,
                           const Table *table, const CopiesPlan *copies, json_t *summary,
                           Specimens *specimens);
