// The column whose values name the clusters, as the user gives it or as it is evident.
#pragma once

#include "commands/shared/inputs.h"

// Collective. Hashes this rank's cells among the table's first `rows`, and counts the missing ones
// of all ranks. Each of those is a draw of its own.
Status cluster_column_read(const Table *table, int side, int column, int64_t rows, uint32_t *hashes,
                           int64_t *missing);

// Collective. Without --cluster, tries the ids and the other keys of `read`, which has the tables.
// The one with the largest design effect, if any, gives the frames of `inputs` their clusters.
Status cluster_column_find(Job *job, const InputArguments *arguments, uint64_t seed, Inputs *read,
                           Inputs *inputs);
