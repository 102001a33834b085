#include "boost/planting.h"

// The share of the planted trees that start from two splits.
static const double CROSSED_SHARE = 0.7;

// An earlier split, by the root of its gain; or NULL.
static const Leaf *draw_split(const Ensemble *ensemble, Random *random) {
    const Leaf *leaves = ensemble->leaves;
    double left = 0;
    for (int64_t k = 0; k < ensemble->size.leaves; k++)
        left += sqrtf(fmaxf(leaves[k].gain, 0));
    left *= random_uniform(random);
    for (int64_t k = 0; k < ensemble->size.leaves; k++)
        if (leaves[k].parent >= 0 && (left -= sqrtf(fmaxf(leaves[k].gain, 0))) < 0)
            return &leaves[k];
    return NULL;
}

// The split that made the rows which this one divides; NULL for the first of a tree.
static const Leaf *split_above(const Leaf *split) {
    const Leaf *tree = split;
    while (tree->parent >= 0)
        tree--;
    for (const Leaf *above = split - 1; above > tree; above--)
        if (above - tree == split->parent || above->parent == split->parent)
            return above;
    return NULL;
}

int plant_tree(const Ensemble *ensemble, Random *random, Leaf *tree) {
    const Leaf *split = draw_split(ensemble, random);
    if (!split)
        return 1;
    tree[1] = (Leaf){.column = split->column, .bins = split->bins};
    const Leaf *above = random_uniform(random) < CROSSED_SHARE ? split_above(split) : NULL;
    if (!above)
        return 2;
    for (int side = 0; side < 2; side++)
        tree[2 + side] = (Leaf){.parent = side, .column = above->column, .bins = above->bins};
    return 4;
}
