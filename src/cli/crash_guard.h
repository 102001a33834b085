// HDF5 trusts a file's inner pointers, above all those of strings, and crashes or loops for ever on
// some damaged files. While a table is being opened, either becomes a message and exit code 2.
#pragma once

void crash_guard_begin(const char *path, int rank);
void crash_guard_end(void);
