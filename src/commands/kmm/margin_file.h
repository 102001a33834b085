// The lines of a --margins file, which every rank holds whole.
#pragma once

#include "commands/shared/inputs.h"

typedef struct {
    const char *column; // as the training table names it
    const char *level;  // NULL for a mean
    double value;
} MarginLine;

typedef struct {
    const char *path;
    int count;
    MarginLine *lines;
} MarginFile;

// Collective. Lines about a column that --columns or --drop leaves out are passed over.
Status margin_file_read(Job *job, const InputArguments *arguments, const char *path,
                        const Table *train, Arena *arena, MarginFile *file);
