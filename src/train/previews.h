// Samples of the rows that training saw, kept beyond the masker's life so that they can be shown.
#pragma once

#include "train/loop.h"

// Declare as `SCOPED(previews_release) Previews previews = {0};`. Rows are as they were recorded.
typedef struct {
    int64_t max_rows; // set beforehand; a larger sample begins with the rows of a smaller one
    bool is_whole;
    Examples plain, masked; // the same training rows
    Examples held_out;      // no rows unless some were held out
    Arena arena;
} Previews;

// The largest size of a sample, which bounds its memory and the time to run a network on it.
int64_t previews_max_rows(const InputLayout *layout);

// Collective. Does nothing for NULL. A lack of memory must not cost the trained model, so it only
// leaves is_whole false.
void previews_take(Loop *loop, Previews *previews);

void previews_release(Previews *previews);
