// The state of a job, as named arrays that can be saved at any safe point and restored on any
// number of ranks. Functions that return a Status are collective.
#pragma once

#include "comm/partition.h"
#include "store/h5_reader.h"

enum { CHECKPOINT_MAX_ARRAYS = 32 };

typedef struct {
    char name[64];
    ArrayShape shape;
    bool by_rows; // each rank holds its range of the first dimension; otherwise all hold all
    void *values;
} KeptArray;

// Zeroed, it saves and restores nothing.
typedef struct {
    const char *path; // borrowed
    json_t *identity, *provenance;
    bool is_resuming; // until the first save
    H5Reader earlier; // open on rank 0, and on others once they have read rows of their own
    json_t *listed;   // on rank 0, the names that `earlier` says it holds; NULL for release 0.1
    json_t *restored; // names that `earlier` has already given back
    KeptArray arrays[CHECKPOINT_MAX_ARRAYS];
    int array_count;
} Checkpoint;

// `identity` holds all that decides the result: settings, and fingerprints of the data. A file
// that is already at `path` is resumed, or refused by the keys that differ.
Status checkpoint_open(Comm comm, const char *path, json_t *identity, json_t *provenance,
                       Checkpoint *checkpoint);

static inline bool checkpoint_is_resuming(const Checkpoint *checkpoint) {
    return checkpoint->is_resuming;
}

// The identity, which the caller owns, of a job that release 0.1 began, so that it can end under
// that release's defaults. NULL if there is no path or no file, or if a later release began the
// job.
Status checkpoint_saved_settings(Comm comm, const char *path, json_t **settings);

// Collective. Whether checkpoint_keep will overwrite an array of this name.
bool checkpoint_will_restore(Comm comm, const Checkpoint *checkpoint, const char *name);

// Includes an array in every later save. The first time that a name is kept, the array is
// overwritten with its saved values, if there are any.
Status checkpoint_keep(Comm comm, Checkpoint *checkpoint, KeptArray array);

// Local.
Status checkpoint_refuse_damaged(const Checkpoint *checkpoint, const char *name);

// Drops the arrays that were kept since array_count was `count`.
void checkpoint_forget(Checkpoint *checkpoint, int count);

Status checkpoint_save(Comm comm, Checkpoint *checkpoint);

// For when the result is safely written. Local.
void checkpoint_remove(Comm comm, Checkpoint *checkpoint);

void checkpoint_close(Checkpoint *checkpoint);
