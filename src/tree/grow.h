// Grows one tree on the loss's derivatives. Each pass over the rows splits the leaves that have
// most to gain, and sums histograms for their lighter children, which the ranks then add up.
// Each rank searches some of the columns.
#pragma once

#include "tree/split.h"

typedef struct {
    int max_leaves;
    double row_share, column_share; // that a tree sees
    double rate;                    // the factor on its values
    SplitRule rule;                 // without the instruction set and the steps
    int max_listed;                 // columns that grow_tree_on is given; 0 for grow_tree
    bool sees_held_out;             // and all the other rows, whatever the share
    bool favours_first;             // a quarter of a tree's columns are always the most promising
} TreeShape;

typedef struct Grower Grower;

// Collective. It borrows the descent, and the arena owns it.
Status grower_create(const Descent *descent, TreeShape shape, Arena *arena, Grower **grower);
double grower_bytes(int columns, int max_leaves);

// Local. For prices that follow the noise which is left.
void grower_set_level_price(Grower *grower, double price);

// Collective, and the same on any number of ranks. `tree` has room for max_leaves. The scores stay
// as they are.
void grow_tree(Grower *grower, Random *random, Leaf *tree);

typedef struct {
    int size;                // the first few leaves, whose splits are given
    double row_share, price; // in place of the shape's
} TreeStart;

void grow_tree_from(Grower *grower, Random *random, TreeStart start, Leaf *tree);

// The same on all the fitted rows, with at least one listed column in place of a random share.
void grow_tree_on(Grower *grower, const int *columns, int count, Leaf *tree);

// Local. Adds the tree that was grown last to all the scores. Most of its rows have found their
// leaves.
void add_grown_tree(const Grower *grower, const Leaf *tree);
