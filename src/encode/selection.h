// Which columns are features, and where each is in the two tables.
#pragma once

#include "encode/encoder.h"
#include "job/job.h"

typedef struct {
    int columns[2];  // in the training and the test table
    ColumnType type; // COLUMN_TEXT for categories of any kind
} Selected;

typedef struct {
    int count;
    Selected *sources;
} Selection;

// Local. `test` may be NULL.
Status select_columns(const Job *job, const Table *train, const Table *test,
                      const EncoderOptions *options, Arena *arena, Selection *selection);

// Local. Refuses to read a column as `type` when it holds another kind of number.
Status check_same_unit(const Table *table, const Column *column, ColumnType type,
                       const char *elsewhere);
