// How much say the networks get beside the trees.
#pragma once

#include "model/model.h"
#include "train/guard/validation.h"

// Mean task losses on the masked held-out rows. NaN for a part that the model lacks.
typedef struct {
    double network_share;
    double loss, of_trees, of_networks;
    // How much further apart the two parts are on the test rows than on the held-out ones, as a
    // share of a constant's loss.
    double discord;
    double doubt; // the loss that an even blend would gain by that, were one part right
} Blend;

// Collective. Without held-out rows, the two parts get half each.
Status blend_choose(const Job *job, const Model *model, const Validation *validation, Blend *blend);

// Local. The networks' share in a blend of both parts, if this share of the test rows have no
// held-out rows like them.
double blend_share_if_unmatched(const Blend *blend, double unmatched);
