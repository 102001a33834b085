// What --method auto does about two tables, and why.
#pragma once

#include "train/mask/pattern.h"

enum { WHY_SIZE = 640 };

typedef struct {
    bool masks;
    char why[WHY_SIZE]; // a sentence
} Choice;

// Local. `must_mask` is for a masker that the user named.
Choice choose_for_tables(const TrainingData *data, const Patterns *patterns, bool must_mask);

// Collective.
Status choose_for_images(Comm comm, const TrainingData *data, bool must_mask, Choice *choice);
