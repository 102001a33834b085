// A table over data that the caller holds in Arrow's layout.
#pragma once

#include "table/arrow/abi.h"
#include "table/table.h"

// This rank's batches. Any number of tables may be opened over them, in turn or at once. Declare as
// `SCOPED(arrow_data_release) ArrowData data = {0};`.
typedef struct {
    struct ArrowSchema schema; // a struct of columns; any other type is one column
    struct ArrowArray *batches;
    int64_t batch_count;
} ArrowData;

// Local. Takes every batch, copying no cell, and releases the stream, also after a failure. `name`
// stands for a path in messages.
Status arrow_data_take(struct ArrowArrayStream *stream, const char *name, ArrowData *data);

void arrow_data_release(ArrowData *data);

// Collective. Borrows `data`. Ranks hold consecutive rows, any number each; only the rows that
// range_of_rank gives to another rank are copied. Columns are matched by name and their types
// reconciled, as between part files. `options` may be NULL.
Status table_from_arrow(Comm comm, const char *name, const ArrowData *data,
                        const ReadOptions *options, Table *table);
