// --cluster, and what a command says of the clusters that were named or found.
#pragma once

#include "commands/shared/inputs.h"

// Collective. Once the frames are read, gives the cells of each table that has the column of
// --cluster its hashes.
Status inputs_read_clusters(const Job *job, const InputArguments *arguments, Inputs *inputs);

// Collective. Once the frames are the two that will be compared, and before any view of them:
// measures or seeks their clusters, and tells the user.
Status inputs_settle_clusters(Job *job, const InputArguments *arguments, uint64_t seed,
                              Inputs *inputs);

// Local. What those need on one of so many ranks: for its rows, if they are named, and beside them.
double inputs_cluster_row_bytes(const InputArguments *arguments, const Inputs *inputs, int ranks);
double inputs_cluster_work_bytes(const Inputs *inputs);

// Collective. Adds the named clusters to a checkpoint's fingerprints, which may be NULL.
void inputs_fingerprint_clusters(Comm comm, const Inputs *inputs, json_t *fingerprints);

// Local. null if every row is a draw. The caller owns the result.
json_t *inputs_clusters_to_json(const Inputs *inputs);
