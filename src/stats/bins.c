#include "stats/bins.h"

#include "base/lookup.h"
#include "base/numbers.h"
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

#if defined(__x86_64__)
// The edges as a binary tree, whose levels are looked up in registers. For fewer than 256 edges.
TARGET_AVX512 static int64_t bin_vectors(const BinMapper *mapper, const float *cells,
                                         int64_t stride, int64_t count, uint8_t *bins) {
    float tree[MAX_BIN_EDGES] = {0};
    for (int size = 1; size < MAX_BIN_EDGES; size *= 2)
        for (int j = 0, step = MAX_BIN_EDGES / 2 / size; j < size; j++)
            tree[size + j] = mapper->edges[(2 * j + 1) * step - 1];
    const __m512i offsets = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
                  places = _mm512_mullo_epi32(offsets, _mm512_set1_epi32((int)stride));
    int64_t first = 0;
    for (; first + 16 <= count; first += 16) {
        const __m512 cell = _mm512_i32gather_ps(places, cells + first * stride, sizeof(float));
        __m512i below = _mm512_setzero_si512();
        __mmask16 is_edge = 0;
#pragma GCC unroll 8
        for (int size = 1; size < MAX_BIN_EDGES; size *= 2) {
            const float *level = tree + size;
            const __m512 edge =
                size <= 32 ? one_of_32(level, below)
                : size == 64
                    ? one_of_64(level, below)
                    : _mm512_mask_mov_ps(one_of_64(level, below),
                                         _mm512_test_epi32_mask(below, _mm512_set1_epi32(64)),
                                         one_of_64(level + 64, below));
            is_edge |= _mm512_cmp_ps_mask(edge, cell, _CMP_EQ_OQ);
            below = _mm512_add_epi32(below, below);
            below = _mm512_mask_add_epi32(below, _mm512_cmp_ps_mask(edge, cell, _CMP_LT_OQ), below,
                                          _mm512_set1_epi32(1));
        }
        if (mapper->is_category)
            below = _mm512_mask_mov_epi32(_mm512_set1_epi32(mapper->edge_count), is_edge, below);
        below = _mm512_mask_mov_epi32(below, _mm512_cmp_ps_mask(cell, cell, _CMP_UNORD_Q),
                                      _mm512_set1_epi32(mapper->missing_bin));
        _mm_storeu_si128((void *)(bins + first), _mm512_cvtepi32_epi8(below));
    }
    return first;
}
#endif

// Each step of a search waits for the last, so several cells are sought side by side.
void bin_cells(const BinMapper *mapper, const float *cells, int64_t stride, int64_t count,
               uint8_t *bins) {
    enum { TOGETHER = 8 };
    int64_t i = 0;
#if defined(__x86_64__)
    if (count >= 64 && mapper->edge_count < MAX_BIN_EDGES && isa_chosen() == ISA_AVX512)
        i = bin_vectors(mapper, cells, stride, count, bins);
#endif
    for (; i + TOGETHER <= count; i += TOGETHER) {
        int below[TOGETHER] = {0};
        for (int step = mapper->first_step; step > 0; step /= 2)
            for (int k = 0; k < TOGETHER; k++)
                below[k] += step & -(mapper->edges[below[k] + step - 1] < cells[(i + k) * stride]);
        for (int k = 0; k < TOGETHER; k++)
            bins[i + k] = (uint8_t)bin_after_search(mapper, cells[(i + k) * stride], below[k]);
    }
    for (; i < count; i++)
        bins[i] = (uint8_t)bin_of(mapper, cells[i * stride]);
}

static double decimal_step(double at_least) {
    const double power = pow(10, floor(log10(at_least))), ratio = at_least / power * (1 - 1e-9);
    return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

double round_step(bool is_time, double at_least) {
    enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };
    static const int units[] = {15,       30,      MINUTE,   2 * MINUTE, 5 * MINUTE, 15 * MINUTE,
                                HOUR / 2, HOUR,    2 * HOUR, 3 * HOUR,   6 * HOUR,   12 * HOUR,
                                DAY,      2 * DAY, 7 * DAY,  14 * DAY,   28 * DAY};
    if (!is_time || at_least <= 10)
        return decimal_step(at_least);
    for (int i = 0; i < LENGTH_OF(units); i++)
        if (units[i] >= at_least)
            return units[i];
    return DAY * decimal_step(at_least / DAY);
}
