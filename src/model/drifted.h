// What a model that was trained under --drifted keeps of those columns. It expects the test table's
// readings, and nothing but their distribution shows that it is given the training table's.
#pragma once

#include "job/job.h"
#include "model/layout.h"

// Equal bins from `low` to `high`, and one beyond each end.
enum { READING_BINS = 18 };

typedef struct {
    int column;
    double low, high;                               // as the model's cells
    double train[READING_BINS], test[READING_BINS]; // rows of a sample of each table
} DriftedColumn;

typedef struct {
    int count;
    DriftedColumn *of;
} DriftedColumns;

// Of a cell that is not missing.
int reading_bin(const DriftedColumn *column, float cell);

// Collective. Warns if many of these rows have the training table's readings.
Status drifted_check(const Job *job, const InputLayout *layout, DriftedColumns drifted,
                     const char *table, const RowMatrix *cells);

// NULL when memory runs out. The caller owns the result.
json_t *drifted_to_json(DriftedColumns drifted);

// False for anything that drifted_to_json could not have written. NULL is no columns. Check
// arena_status afterwards.
bool drifted_from_json(const json_t *json, const InputLayout *layout, Arena *arena,
                       DriftedColumns *drifted);
