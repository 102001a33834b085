// Every collective public call: from the caller's options to the runner.
#pragma once

#include "api/entry.h"
#include "api/handles.h"
#include "table/memory.h"

// Declare as `SCOPED(call_end) Call call = {0};`, and do not move it. Functions are collective.
typedef struct {
    Entry entry;
    mmd_dist_options options; // a copy, which a callback cannot change
    Runner runner;
    Setting settings[MAX_OPTIONS]; // in the order of the runner's options; the texts are borrowed
    MemoryTable tables[MAX_OPTIONS + 1];
    void *result; // the public function's, for its Deliver to fill
} Call;

// Refuses ranks that are in different public functions, named by `function`. Takes those of the
// options that `command` has; NULL stands for none.
Status call_enter(MPI_Comm comm, const char *function, const Command *command,
                  const mmd_dist_options *options, Call *call);

// Local. The setting of an option that the command has.
static inline Setting *call_setting(Call *call, const char *name) {
    return &call->settings[options_find(&call->runner.options, name)];
}

// Applies the settings, refuses ranks whose settings differ, and runs the command. `deliver` gets
// the call.
Status call_run(Call *call, Deliver deliver);
void call_end(Call *call);

// The places that this rank passed of the first table, or an even share if that is a file.
RowRange call_own_rows(const Call *call, const Table *table);

static inline size_t row_results_bytes(RowResults results) {
    return results.width * (results.values ? sizeof(double) : sizeof(bool));
}

// Collective. Gives this rank the results for the places that it wants, left-out rows among them.
Status call_move_rows(RowResults results, RowRange wanted, void *out);

// In agreement.c. Values are compared as parsed, so "1.0" is "1", and a default may be spelled out.
Status ranks_agree_on_call(Comm comm, const char *function, const char *command);
Status ranks_agree_on_options(Comm comm, const OptionSet *set, const Setting *settings);
