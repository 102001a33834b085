// HDF5 trusts a file's inner pointers, above all those of strings, and crashes or loops for ever on
// some damaged files. A program can learn here when that may happen; the library handles no
// signals.
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    // Called before a file's structure is read, and afterwards. Both may be NULL.
    void (*begin)(const char *path), (*end)(void);
    atomic_uint string_reads; // odd during a call that reads variable-length strings
} H5Watch;

extern H5Watch h5_watch;

const char *h5_watch_begin(const char *path);
void h5_watch_end(const char *const *path);

// Watches to the end of the scope. Such scopes do not nest.
#define SCOPED_H5_WATCH(path)                                                                      \
    SCOPED(h5_watch_end) __attribute__((unused)) const char *const watched = h5_watch_begin(path)
