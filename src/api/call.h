// The start of every collective public call: from the caller's options to a Run that has begun.
#pragma once

#include "api/entry.h"
#include "api/handles.h"
#include "table/memory.h"

// Declare as `SCOPED(call_end) Call call = {0};`, and do not move it. Functions are collective.
typedef struct {
    Entry entry;
    mmd_dist_options options; // borrows the caller's texts
    Binding binding;
    MemoryTable tables[MAX_OPTIONS + 1];
} Call;

// Refuses ranks that are in different public functions, named by `function`. `options` may be
// NULL, for kmm's defaults.
Status call_enter(MPI_Comm comm, const char *function, const mmd_dist_options *options, Call *call);

// Applies call->options, and refuses ranks whose options differ.
Status call_begin(Call *call);
void call_end(Call *call);

// The rows that this rank passed of the first table, or `even` if that is a file.
RowRange call_own_rows(const Call *call, RowRange even);

// In agreement.c. Values are compared as parsed, so "1.0" is "1", and a default may be spelled out.
Status ranks_agree_on_call(Comm comm, const char *function, const char *command);
Status ranks_agree_on_options(Comm comm, const Binding *binding, const Setting *settings);
