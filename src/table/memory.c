#include "table/memory.h"

#include <string.h>

static _Thread_local const MemoryTable *in_use;

void memory_tables_use(const MemoryTable *tables) {
    in_use = tables;
}

const MemoryTable *memory_table_find(const char *name) {
    for (const MemoryTable *table = in_use; table && table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
}
