// What a checkpoint knows a job's tables by. Functions are collective.
#pragma once

#include "commands/shared/run.h"
#include "kernel/kernel.h"

// For run_settle: the fingerprints of two tables' rows, or NULL when no checkpoint needs them.
json_t *run_fingerprints(const Run *run, const RowMatrix *train, const RowMatrix *test);

// For run_settle itself: adds what the cells of Run.inputs do not show. Local; false when memory
// runs out.
bool fingerprints_complete(const Inputs *inputs, json_t *identity);

// A checkpoint of release 0.1 has those of the dense features instead.
// The first call reads the tables in that way, into inputs that borrow them. The second adds what
// that release's kernel methods would have found, under the bandwidths that the user gave.
Status inputs_read_as_in_0_1(Job *job, const Inputs *inputs, Inputs *old);
Status fingerprints_add_those_of_0_1(const Run *run, const Inputs *old, Bandwidths given,
                                     json_t *fingerprints);
