// Which columns are features, and where each is in the two tables.
#pragma once

#include "encode/encoder.h"
#include "job/job.h"

typedef struct {
    int columns[2];          // in the training and the test table
    ColumnType type;         // COLUMN_TEXT for categories of any kind
    bool is_kept, is_listed; // by --keep, and by --columns
    bool has_two_types;      // words in one table only, which is refused unless they say yes and no
    int slot;                // its place among the numbers or the texts, once it is surveyed
} Selected;

typedef struct {
    int count;
    Selected *sources;
} Selection;

// Local. `test` may be NULL.
Status select_columns(const Job *job, const Table *train, const Table *test,
                      const EncoderOptions *options, Arena *arena, Selection *selection);

// Local. For a source that has_two_types.
Status refuse_two_types(const Table *const tables[2], const Selected *source);

// Local. Refuses to read a column as `type` when it holds another kind of number.
Status check_same_unit(const Table *table, const Column *column, ColumnType type,
                       const char *elsewhere);
