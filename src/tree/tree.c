#include "tree/tree.h"

#include "base/lookup.h"

#include <string.h>

#if defined(__x86_64__)

// A byte shuffle looks up 16 bytes, so a set of 256 bins takes two, and a third finds the bit.
TARGET_AVX512 static void take_rows_avx512(const Leaf *leaf, int own, const uint8_t *bins,
                                           int count, uint8_t *leaves) {
    const __m512i low = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)leaf->bins.bits)),
                  high =
                      _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)(leaf->bins.bits + 16))),
                  bits = _mm512_set1_epi64((int64_t)0x8040201008040201U),
                  parent = _mm512_set1_epi8((char)leaf->parent),
                  child = _mm512_set1_epi8((char)own), nibble = _mm512_set1_epi8(15);
    for (int i = 0; i < count; i += 64) {
        const __m512i bin = _mm512_loadu_si512(bins + i), now = _mm512_loadu_si512(leaves + i),
                      place = _mm512_srli_epi16(bin, 3) & nibble;
        const __m512i byte = _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(low, place),
                                                      _mm512_movepi8_mask(bin), high, place);
        const __mmask64 moves = _mm512_mask_test_epi8_mask(
            _mm512_cmpeq_epi8_mask(now, parent), byte, _mm512_shuffle_epi8(bits, bin & nibble));
        _mm512_storeu_si512(leaves + i, _mm512_mask_mov_epi8(now, moves, child));
    }
}

TARGET_AVX2 static void take_rows_avx2(const Leaf *leaf, int own, const uint8_t *bins, int count,
                                       uint8_t *leaves) {
    const __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)leaf->bins.bits)),
                  high = _mm256_broadcastsi128_si256(
                      _mm_loadu_si128((const void *)(leaf->bins.bits + 16))),
                  bits = _mm256_set1_epi64x((int64_t)0x8040201008040201U),
                  parent = _mm256_set1_epi8((char)leaf->parent),
                  child = _mm256_set1_epi8((char)own), nibble = _mm256_set1_epi8(15);
    for (int i = 0; i < count; i += 32) {
        const __m256i bin = _mm256_loadu_si256((const void *)(bins + i)),
                      now = _mm256_loadu_si256((const void *)(leaves + i)),
                      place = _mm256_srli_epi16(bin, 3) & nibble,
                      bit = _mm256_shuffle_epi8(bits, bin & nibble);
        const __m256i byte = _mm256_blendv_epi8(_mm256_shuffle_epi8(low, place),
                                                _mm256_shuffle_epi8(high, place), bin);
        const __m256i moves = _mm256_cmpeq_epi8(now, parent) & _mm256_cmpeq_epi8(byte & bit, bit);
        _mm256_storeu_si256((void *)(leaves + i), _mm256_blendv_epi8(now, child, moves));
    }
}

// A bit for each of 64 leaves that is `first` or later.
static uint64_t mark_leaves(const uint8_t *leaves, int first) {
    uint64_t marks = 0;
    for (int i = 0; i < 64; i += 16)
        marks |= (uint64_t)_mm_movemask_epi8(_mm_cmpgt_epi8(
                     _mm_loadu_si128((const void *)(leaves + i)), _mm_set1_epi8((char)(first - 1))))
                 << i;
    return marks;
}

// Up to 64 values lie in four registers.
TARGET_AVX512 static int add_few_values(const float *values, const uint8_t *leaves, int begin,
                                        int end, float *scores) {
    for (; begin + 16 <= end; begin += 16) {
        const __m512i leaf = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(leaves + begin)));
        _mm512_storeu_ps(scores + begin, _mm512_loadu_ps(scores + begin) + one_of_64(values, leaf));
    }
    return begin;
}
#else
static uint64_t mark_leaves(const uint8_t *leaves, int first) {
    uint64_t marks = 0;
    for (int i = 0; i < 64; i++)
        marks |= (uint64_t)(leaves[i] >= first) << i;
    return marks;
}
#endif

static void take_rows_portable(const Leaf *leaf, int own, const uint8_t *bins, int count,
                               uint8_t *leaves) {
    for (int i = 0; i < count; i++)
        if (leaves[i] == leaf->parent)
            leaves[i] = bin_set_has(&leaf->bins, bins[i]) ? (uint8_t)own : leaves[i];
}

void tree_route(const Leaf *tree, int first, int end, TileRows rows, uint8_t *leaves) {
    for (int k = first; k < end; k++)
        ISA_VARIANT(rows.isa, take_rows)
    (&tree[k], k, column_ahead(rows, tree[k].column), BINNED_TILE, leaves);
}

void tree_route_columns(Isa isa, const Leaf *tree, const uint8_t *bins, int rows, uint8_t *leaves) {
    const int whole = rows / ROUTED_TOGETHER * ROUTED_TOGETHER;
    memset(leaves, 0, rows);
    for (int k = 1; k < tree_size(tree); k++) {
        const uint8_t *cells = bins + (int64_t)tree[k].column * rows;
        ISA_VARIANT(isa, take_rows)(&tree[k], k, cells, whole, leaves);
        take_rows_portable(&tree[k], k, cells + whole, rows - whole, leaves + whole);
    }
}

int rows_in_leaves(const uint8_t *leaves, int first, int begin, int end, uint16_t *rows,
                   uint64_t *marked) {
    int count = 0;
    for (int base = begin / 64 * 64; base < end; base += 64) {
        uint64_t marks = marked[base / 64] =
            mark_leaves(leaves + base, first) & mark_rows_between(base, begin, end);
        for (; marks; marks &= marks - 1)
            rows[count++] = (uint16_t)(base + __builtin_ctzll(marks));
    }
    return count;
}

void tree_add_routed(const Leaf *tree, const uint8_t *leaves, TileRows rows, float factor,
                     float *scores) {
    const int size = tree_size(tree);
    float values[MAX_LEAVES] = {0};
    for (int k = 0; k < size; k++)
        values[k] = factor * tree[k].value;
#if defined(__x86_64__)
    if (size <= 64 && rows.isa == ISA_AVX512)
        rows.begin = add_few_values(values, leaves, rows.begin, rows.end, scores);
#endif
    for (int i = rows.begin; i < rows.end; i++)
        scores[i] += values[leaves[i]];
}

void tree_add(const void *term, TileRows rows, float factor, float *scores) {
    _Alignas(64) uint8_t leaves[BINNED_TILE] = {0};
    tree_route(term, 1, tree_size(term), rows, leaves);
    tree_add_routed(term, leaves, rows, factor, scores);
}

bool trees_are_valid(const Leaf *leaves, int64_t count, int columns) {
    for (const Leaf *tree = leaves; tree < leaves + count; tree += tree_size(tree)) {
        if (tree->parent >= 0 || tree->parent < -min_i64(MAX_LEAVES, leaves + count - tree))
            return false;
        for (int k = 0; k < tree_size(tree); k++)
            if (!isfinite(tree[k].value + tree[k].gain) ||
                (k > 0 && (tree[k].parent < 0 || tree[k].parent >= k || tree[k].column < 0 ||
                           tree[k].column >= columns)))
                return false;
    }
    return true;
}
