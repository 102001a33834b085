// The parts of an ensemble that are described to people: each grid, the trees, and the network.
#pragma once

#include "kmm/learned/setup.h"

// Some rows of both tables, on every rank.
typedef struct {
    LearnedRows rows;
    const float *cells;
    int width; // of the cells
} PartSample;

// Collective. Only rank 0 gets the rows. The arena owns the result.
Status sample_for_parts(const Task *task, Arena *arena, PartSample *sample);

typedef struct {
    LearnedTerm term; // without its strength
    float *scores;    // its part in the log weight of each sampled row
} EnsemblePart;

typedef struct {
    int count;
    EnsemblePart *of;
} EnsembleParts;

// Local. The arena owns the result.
Status find_parts(const Refinement *refinement, PartSample sample, Arena *arena,
                  EnsembleParts *parts);
