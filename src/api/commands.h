// What the public calls need of each command, beyond what the program does.
#pragma once

#include "command/command.h"

typedef struct SavedModel SavedModel;

// What a run gives for this rank's rows of its first table.
typedef struct {
    RowRange rows;
    int64_t width;
    const double *values; // at most one of these is set
    const bool *masks;
} RowResults;

// The functions are local, and may be NULL.
typedef struct {
    const Command *command;
    void (*prepare)(void *arguments, const SavedModel *model); // which may be NULL
    RowResults (*rows)(const void *result);
    Status (*save_model)(const Run *run, const void *result, const char *path);
} ApiCommand;

// NULL when there is none.
const ApiCommand *api_command_find(const char *name);
