// The column whose values name the clusters, as the user gives it or as it is evident.
#pragma once

#include "commands/shared/inputs.h"

// Collective. Hashes this rank's cells among the table's first `rows`, and counts the missing ones
// of all ranks. Each of those is a draw of its own.
Status cluster_column_read(const Table *table, int side, int column, int64_t rows, uint32_t *hashes,
                           int64_t *missing);

// A column that nobody named, but that may be a key.
typedef struct {
    const char *name;
    bool is_id;      // otherwise its values may be places or times
    bool is_feature; // and stays one
    bool repeats;    // as is known without a probe
    Omission *why;   // or NULL
} KeyCandidate;

// Local. Lists --id and the columns that were left out as ids or for their new levels, unless their
// values are known to differ. Returns how many.
int cluster_column_list_ids(const Inputs *inputs, int most, KeyCandidate *candidates);

// Collective. Gives `rows` the clusters of each table that has the column, unless the first rows of
// the training table show no repeats.
Status cluster_column_read_repeating(Comm comm, uint64_t seed, Inputs *inputs,
                                     KeyCandidate candidate, Arena *arena, RowMatrix rows[2]);

// Collective. Without --cluster, tries the ids and the other keys of `read`, which has the tables.
// The one with the largest design effect, if any, gives the frames of `inputs` their clusters.
Status cluster_column_find(Job *job, const InputArguments *arguments, uint64_t seed, Inputs *read,
                           Inputs *inputs);
