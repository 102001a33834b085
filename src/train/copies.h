// Masked copies of the training table, for models that are trained elsewhere.
#pragma once

#include "table/writer.h"
#include "train/outcome.h"
#include "train/previews.h"

typedef struct {
    TablePlan file; // its path (NULL to keep the masks in the outcome), provenance and
                    // keep_formulas; the rest is filled in here
    int64_t copies;
    bool keeps_original; // as a first, unmasked copy
} CopiesPlan;

static inline int64_t copies_rows(const CopiesPlan *copies, const Table *table) {
    return (copies->copies + copies->keeps_original) * table_places(table);
}

// Collective, and resumable until the writing starts. Trains the plan's masker and writes `table`,
// of which data->train is the encoding, with a last column source_row. The arena owns the
// outcome's arrays. `previews` may be NULL.
Status write_masked_copies(Job *job, const TrainPlan *plan, const TrainingData *data,
                           const Table *table, const CopiesPlan *copies, Arena *arena,
                           TrainOutcome *outcome, Previews *previews);
