// Tables that a caller holds in memory. Each answers to a name, wherever table_open takes a path.
#pragma once

#include "table/table.h"

typedef struct {
    const char *name; // NULL ends a list
    const void *source;
    Status (*open)(Comm comm, const char *name, const void *source, const ReadOptions *options,
                   Table *table);
} MemoryTable;

// Local. For this thread, until the next call. Borrows the list, which may be NULL.
void memory_tables_use(const MemoryTable *tables);

// Local. NULL for any other name.
const MemoryTable *memory_table_find(const char *name);
