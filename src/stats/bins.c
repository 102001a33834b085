#include "stats/bins.h"

#include "base/order.h"

BinMapper bins_without_edges(bool is_category, int missing_bin) {
    BinMapper mapper = {.is_category = is_category, .missing_bin = missing_bin};
    for (int k = 0; k < MAX_BIN_EDGES; k++)
        mapper.edges[k] = INFINITY;
    return mapper;
}

void bins_add_edge(BinMapper *mapper, double edge) {
    const int count = mapper->edge_count;
    if (count == MAX_BIN_EDGES || (count > 0 && !((float)edge > mapper->edges[count - 1])))
        return;
    mapper->edges[mapper->edge_count++] = (float)edge;
    if (count > 0 && count >= 2 * mapper->first_step)
        mapper->first_step = count;
}

BinMapper bins_at_quantiles(const double *sorted, int count, int edge_count, int missing_bin) {
    BinMapper mapper = bins_without_edges(false, missing_bin);
    for (int64_t k = 0; k < edge_count && count > 0; k++)
        bins_add_edge(&mapper, sorted[k * (count - 1) / (edge_count - 1)]);
    return mapper;
}

BinMapper bins_of_levels(const int *levels, int count, int missing_bin) {
    double sorted[MAX_BIN_EDGES];
    for (int k = 0; k < count; k++)
        sorted[k] = levels[k];
    sort_values(sorted, count);
    BinMapper mapper = bins_without_edges(true, missing_bin);
    for (int k = 0; k < count; k++)
        bins_add_edge(&mapper, sorted[k]);
    return mapper;
}

BinMapper bins_of_commonest(const double *counts, int level_count, int max_levels,
                            int missing_bin) {
    // The least count that gets a bin, and how many levels of just that count have room.
    double least = INFINITY;
    int room = max_levels, ties = 0;
    while (room > ties) {
        room -= ties;
        double next = 0;
        ties = 0;
        for (int level = 0; level < level_count; level++) {
            if (counts[level] < least && counts[level] >= next) {
                ties = counts[level] > next ? 1 : ties + 1;
                next = counts[level];
            }
        }
        least = next;
        if (least == 0)
            room = 0;
    }
    BinMapper mapper = bins_without_edges(true, missing_bin);
    for (int level = 0; level < level_count; level++)
        if (counts[level] > least || (counts[level] == least && room-- > 0))
            bins_add_edge(&mapper, level);
    return mapper;
}

void bin_cells(const BinMapper *mapper, const float *cells, int64_t stride, int64_t count,
               uint8_t *bins) {
    for (int64_t i = 0; i < count; i++)
        bins[i] = (uint8_t)bin_of(mapper, cells[i * stride]);
}
