// Boosted trees that give a row one score, or one for each of several classes. All is local.
#pragma once

#include "boost/ensemble.h"

enum { MAX_FOREST_OUTPUTS = 256 };

// The average of its members, whose trees follow each other. The trees take the outputs in turn.
// Zeroed, there is none.
typedef struct {
    Ensemble trees;
    int outputs, members;
    float *starts; // [outputs] the scores before any tree
} Forest;

int64_t forest_tree_count(const Forest *forest);

// Fills scores[count][outputs] for up to BINNED_TILE rows of cells. `bins` is a tile's worth of
// room.
void forest_scores(const Forest *forest, const float *cells, int width, int count, uint8_t *bins,
                   float *scores);
