// What holds while a public call is at work. HDF5, BLACS and the number of BLAS threads belong to
// the whole process, so there is one such call at a time.
#pragma once

#include "comm/comm.h"

#include <locale.h>

// Declare as `SCOPED(entry_end) Entry entry = {0};`.
typedef struct {
    Comm comm; // a copy of the caller's, which keeps our messages apart from theirs
    bool has_turn;
    int blas_threads;
    locale_t locale;
} Entry;

// Collective. Refuses a communicator that cannot be used, and a call while another is at work.
Status entry_begin(MPI_Comm callers, Entry *entry);
void entry_end(Entry *entry);
