// What --method auto does about two tables, and why.
#pragma once

#include "train/mask/pattern.h"

enum { WHY_SIZE = 640 };

typedef struct {
    bool masks, matches;
    bool leaves_shift;   // in the columns' values
    int aligned_count;   // see align.h
    bool is_all_aligned; // of the columns that drifted
    char why[WHY_SIZE];  // a sentence
} Choice;

// Collective. `pair` and `patterns` are as patterns_fit has left them. `must_mask` is for a masker
// that the user named. Where it chooses to match, it also aligns the drifted columns.
Status choose_for_tables(Comm comm, Arena *arena, TrainingData *data, uint64_t seed,
                         const BinnedPair *pair, const Patterns *patterns, bool must_mask,
                         Choice *choice);

// Collective.
Status choose_for_images(Comm comm, const TrainingData *data, bool must_mask, Choice *choice);
