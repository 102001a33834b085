// A table over the caller's array.
#pragma once

#include "table/array/binary.h"

// This rank's rows, row-major. Only the first size may differ between ranks.
typedef struct {
    Element element;
    bool is_boolean;
    int dimensions;
    int64_t sizes[4];
    const void *values;
} ArrayData;

// Collective. Borrows the values. `name` stands for the path in messages; `options` may be NULL.
Status table_from_array(Comm comm, const char *name, const ArrayData *data,
                        const ReadOptions *options, Table *table);
