// --target names a column of the table, or a file or dataset that holds nothing but its labels.
#pragma once

#include "commands/shared/inputs.h"

// Declare as `SCOPED(labels_release) Labels labels = {0};`, and do not move it.
typedef struct {
    const Table *table; // NULL until it is opened
    int column;
    Table file;
} Labels;

// Collective. A column of `rows` wins over a file of the same name.
Status labels_open(Job *job, const InputArguments *arguments, const Table *rows, Labels *labels);

static inline bool labels_are_apart(const Labels *labels) {
    return labels->table == &labels->file;
}

void labels_release(Labels *labels);
