// A column whose values part the rows of one or two tables, such as that of --by.
#pragma once

#include "job/job.h"
#include "table/table.h"

typedef struct {
    const char *column;
    Names levels; // of both tables, each in one spelling: numbers by value, then words
    int *keys[2]; // for this rank's rows of each table; -1 is missing
} KeyColumn;

// Collective. The second table may be NULL. Refuses a table that lacks the column, naming `flag`.
Status key_column_read(const Job *job, const Table *const tables[2], const char *name,
                       const char *flag, Arena *arena, KeyColumn *key);
