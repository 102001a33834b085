// What a key, such as a patient's or a store's id, means to a study even if the rows that share it
// are unlike in their features.
#pragma once

#include "commands/kmm/arms.h"
#include "estimate/outcomes.h"

// Zeroed, there is none.
typedef struct {
    const char *name;
    const uint32_t *hashes[2]; // for this rank's rows of each table that has it
    double count, size;        // as in Census, of the first table
} StudyKey;

typedef struct {
    StudyKey of_draws; // its values are the clusters of the intervals, but not of the weights
    // Its values lie in several arms or in both tables, so it may confound them. The outcomes have
    // no part in choosing it.
    StudyKey shared;
} StudyKeys;

// Collective, once named clusters are read, and before the arms are set apart.
Status keys_find(const Job *job, const InputArguments *arguments, uint64_t seed,
                 const Outcomes *outcomes, const Treatment *treatment, Inputs *inputs,
                 StudyKeys *keys);

// Local, once the clusters of the weights are settled. They serve the intervals too, unless the
// key's are larger.
void keys_settle(const Job *job, const Inputs *inputs, StudyKeys *keys);

// Collective. The keys of a part of one table.
Status keys_take(const Part *part, const StudyKeys *whole, int side, Arena *arena, StudyKeys *keys);

// Collective. For a checkpoint that keeps results which depend on them.
void keys_fingerprint(Comm comm, const Inputs *inputs, const StudyKeys *keys, json_t *fingerprints);
