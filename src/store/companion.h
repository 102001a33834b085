// Files that are installed with this code. Their places are relative, so that a copy can move.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Stores the path of `name` in the first of the folders that has it. A relative folder starts from
// that of the program or library which holds this code.
bool companion_find(const char *name, const char *const *folders, int count, char *path,
                    size_t size);
