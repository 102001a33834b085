// The state of a job, as named arrays that can be saved at any safe point and restored on any
// number of ranks. Functions that return a Status are collective.
#pragma once

#include "base/arena.h"
#include "comm/partition.h"
#include "job/identity.h"
#include "store/h5_reader.h"

enum { CHECKPOINT_MAX_ARRAYS = 32 };

typedef struct {
    char name[64];
    ArrayShape shape;
    bool by_rows; // each rank holds its range of the first dimension; otherwise all hold all
    void *values;
    // Set by checkpoint_keep.
    int version;
    bool is_restored;
    void *fresh_values; // those that restoring overwrote; NULL for zeros
} KeptArray;

// Zeroed, it saves and restores nothing.
typedef struct {
    const char *path; // borrowed
    json_t *identity, *provenance;
    bool is_resuming;    // until the first save, or the first state that does not fit
    MethodChange change; // why a file that is there is not resumed
    H5Reader earlier;    // open on rank 0, and on others once they have read rows of their own
    json_t *listed;      // on rank 0, what `earlier` says it holds; NULL for 0.1's first builds
    json_t *restored;    // names that `earlier` has already given back
    KeptArray arrays[CHECKPOINT_MAX_ARRAYS];
    int array_count;
    // The state in hand: the last arrays, which are restored together or not at all.
    int state_start, state_version;
    Arena fresh_values;
} Checkpoint;

// A file that is already at `path` is resumed, or refused by the keys of the identity that differ.
// One whose command now means another method is neither, and sets `change`.
Status checkpoint_open(Comm comm, const char *path, json_t *identity, json_t *provenance,
                       Checkpoint *checkpoint);

// Collective. Whether the identity needs the values under IDENTITY_IN_0_1. `path` may be NULL.
bool checkpoint_is_of_0_1(Comm comm, const char *path);

// Collective. Whether checkpoint_keep will overwrite an array of this name, provided that it fits.
bool checkpoint_will_restore(Comm comm, const Checkpoint *checkpoint, const char *name);

// Includes an array in every later save. The first time that a name is kept, the array is
// overwritten with its saved values, if there are any. If those have another version or shape, the
// rest of the state in hand gets its fresh values back, and the checkpoint stops resuming.
Status checkpoint_keep(Comm comm, Checkpoint *checkpoint, KeptArray array);

// Local.
Status checkpoint_refuse_damaged(const Checkpoint *checkpoint, const char *name);

Status checkpoint_save(Comm comm, Checkpoint *checkpoint);

// Local. Restores nothing more. Call it after work that ran to its end and will run again on other
// rows: it may have passed over some of its saved arrays, which the next run would take for its
// own.
void checkpoint_stop_resuming(Checkpoint *checkpoint);

// For when the result is safely written. Local.
void checkpoint_remove(Comm comm, Checkpoint *checkpoint);

void checkpoint_close(Checkpoint *checkpoint);
