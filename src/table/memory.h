// Tables that a caller holds in memory. Each answers to a name, wherever table_open takes a path.
#pragma once

#include "table/array/array.h"
#include "table/arrow/arrow.h"

typedef struct {
    const char *name;       // NULL ends a list
    const ArrowData *arrow; // or else the array
    const ArrayData *array;
} MemoryTable;

// Local. For this thread, until the next call. Borrows the list, which may be NULL.
void memory_tables_use(const MemoryTable *tables);

// Local. NULL for any other name.
const MemoryTable *memory_table_find(const char *name);
