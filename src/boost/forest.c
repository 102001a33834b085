#include "boost/forest.h"

int64_t forest_tree_count(const Forest *forest) {
    int64_t count = 0;
    for (int64_t at = 0; at < forest->trees.size.leaves; at += tree_size(forest->trees.leaves + at))
        count++;
    return count;
}

void forest_scores(const Forest *forest, const float *cells, int width, int count, uint8_t *bins,
                   float *scores) {
    const Leaf *const first = forest->trees.leaves, *const end = first + forest->trees.size.leaves;
    const TileRows rows = {isa_chosen(), bins, 0, count, 0};
    const int outputs = forest->outputs;
    bin_rows(forest->trees.columns, cells, width, count, bins);
    for (int k = 0; k < outputs; k++) {
        float sums[BINNED_TILE] = {0};
        int64_t number = 0;
        for (const Leaf *tree = first; tree < end; tree += tree_size(tree))
            if (number++ % outputs == k)
                tree_add(tree, rows, 1, sums);
        for (int i = 0; i < count; i++)
            scores[i * outputs + k] = forest->starts[k] + sums[i] / (float)forest->members;
    }
}
