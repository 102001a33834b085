// What --method auto does about two tables, and why.
#pragma once

#include "train/mask/pattern.h"

enum { WHY_SIZE = 640 };

typedef struct {
    bool masks, matches;
    bool leaves_shift;  // in the columns' values
    char why[WHY_SIZE]; // a sentence
} Choice;

// Collective. `pair` and `patterns` are as patterns_fit has left them. `must_mask` is for a masker
// that the user named.
Status choose_for_tables(Comm comm, const InputLayout *layout, const BinnedPair *pair,
                         const Patterns *patterns, bool must_mask, Choice *choice);

// Collective.
Status choose_for_images(Comm comm, const TrainingData *data, bool must_mask, Choice *choice);
