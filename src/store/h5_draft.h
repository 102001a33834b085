// HDF5 does not survive a failed write: the file stays half open, and the process crashes at exit.
// It therefore writes to a sparse file in memory, which is copied to the disk when complete. The
// rows that ranks write straight to the disk are gaps in the draft, and take no memory.
#pragma once

#include "store/h5.h"
#include "store/output.h"

typedef struct {
    int64_t start, end;
} ByteRange;

// Starts zeroed.
typedef struct {
    bool is_open;
    int descriptor;
} H5Draft;

// Takes over a file that has just been created. Returns 0 or an errno.
int h5_draft_begin(hid_t file, H5Draft *draft);

// The process's limit on file size also holds for files in memory.
bool h5_draft_may_grow_to(uint64_t bytes);

// Call it after closing the file. Sorts the gaps. The output remembers a failure.
void h5_draft_copy(const H5Draft *draft, ByteRange *gaps, int64_t gap_count, Output *output);

void h5_draft_release(H5Draft *draft);
