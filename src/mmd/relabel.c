// The training labels are split between the halves of the rows, and so on down to blocks, where
// they are placed row by row. That costs half a hash a label, and only the wanted blocks are
// visited.
#include "mmd/relabel.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 4096, DEEPEST_SPLIT = 64 };

// `marked` of `rows` rows are marked, and `drawn` are drawn.
typedef struct {
    double rows, marked, drawn;
} Urn;

// Goes from the mode in one direction, taking each count's odds against the mode's from `budget`.
// Stops where the budget runs out, or the odds vanish.
static double spend_odds(Urn urn, double mode, int direction, double *budget) {
    double count = mode;
    for (double odds = 1; *budget >= 0;) {
        const double low = direction > 0 ? count : count - 1;
        const double rise = (urn.marked - low) * (urn.drawn - low);
        const double fall = (low + 1) * (urn.rows - urn.marked - urn.drawn + low + 1);
        odds *= direction > 0 ? rise / fall : fall / rise;
        if (odds < 1e-12)
            break;
        count += direction;
        *budget -= odds;
    }
    return count;
}

// The number of marked rows among those drawn, by inversion.
static int64_t hypergeometric(Urn urn, double uniform) {
    const double mode = floor((urn.drawn + 1) * (urn.marked + 1) / (urn.rows + 2));
    const double ample = urn.rows + 1;
    double budget = ample;
    spend_odds(urn, mode, 1, &budget);
    spend_odds(urn, mode, -1, &budget);
    budget = uniform * (1 + ample - budget) - 1;
    const double above = spend_odds(urn, mode, 1, &budget);
    return (int64_t)(budget < 0 ? above : spend_odds(urn, mode, -1, &budget));
}

// Rows [first, end), of which marked[p] are training rows in each of one byte's permutations.
typedef struct {
    int64_t first, end;
    RandomKey key;
    int64_t marked[LABELS_IN_BYTE];
} Range;

static void split(Range range, Range *left, Range *right) {
    const int64_t rows = range.end - range.first, middle = range.first + rows / 2;
    Random random = random_stream(range.key, 0);
    *left = (Range){.first = range.first, .end = middle, .key = random_subkey(range.key, 0)};
    *right = (Range){.first = middle, .end = range.end, .key = random_subkey(range.key, 1)};
    for (int p = 0; p < LABELS_IN_BYTE; p++) {
        const Urn urn = {(double)rows, (double)range.marked[p], (double)(middle - range.first)};
        left->marked[p] = hypergeometric(urn, random_uniform(&random));
        right->marked[p] = range.marked[p] - left->marked[p];
    }
}

// Selection sampling: a row is marked with probability (marks left) / (rows left).
static void place(Range block, RowRange wanted, uint8_t *bits, int stride) {
    uint64_t counter = block.key.bits, hash = 0;
    for (int64_t row = block.first; row < min_i64(block.end, wanted.first + wanted.count); row++) {
        const uint64_t rows_left = block.end - row;
        unsigned byte = 0;
#pragma GCC unroll 8
        for (int p = 0; p < LABELS_IN_BYTE; p++) {
            hash = p % 2 ? hash >> 32 : mix_bits(counter += 0x9e3779b97f4a7c15U);
            const unsigned is_marked =
                (int64_t)((uint32_t)hash * rows_left >> 32) < block.marked[p];
            block.marked[p] -= is_marked;
            byte |= is_marked << p;
        }
        if (row >= wanted.first)
            bits[(row - wanted.first) * stride] = (uint8_t)byte;
    }
}

static void copy_cluster_bits(const ClusterDeal *deal, int side, uint32_t hash, int bytes,
                              uint8_t *bits) {
    int64_t below = 0;
    for (int64_t end = deal->counts[side]; below < end;) {
        const int64_t middle = (below + end) / 2;
        if (deal->listed[side][middle].hash < hash)
            below = middle + 1;
        else
            end = middle;
    }
    memcpy(bits, deal->bits + (side * deal->counts[0] + below) * bytes, bytes);
}

static void draw_flips(uint64_t cluster, uint64_t first_byte, int bytes, uint8_t *bits) {
    uint64_t word = 0;
    for (uint64_t byte = first_byte; byte < first_byte + bytes; byte++) {
        if (byte == first_byte || byte % sizeof word == 0)
            word = mix_bits(cluster + byte / sizeof word * 0x9e3779b97f4a7c15U);
        *bits++ = (uint8_t)(word >> byte % sizeof word * LABELS_IN_BYTE);
    }
}

static void relabel_clusters(const Relabelling *relabelling, int64_t first, int64_t count,
                             uint8_t *bits) {
    const ClusterDeal *deal = relabelling->deal;
    const RandomKey key = random_key(relabelling->seed, "flips");
    const int side = first >= relabelling->n_train, bytes = relabel_bytes(relabelling);
    first -= side * relabelling->n_train + deal->rows[side].first;
    for (int64_t row = first; row < first + count; row++, bits += bytes + 1) {
        const uint64_t hash = deal_hash(deal, side, row);
        if (deal->flips)
            draw_flips(mix_bits(key.bits ^ hash), relabelling->first / LABELS_IN_BYTE, bytes, bits);
        else
            copy_cluster_bits(deal, side, (uint32_t)hash, bytes, bits);
        bits[bytes] = (uint8_t)side;
    }
}

void relabel_rows(const Relabelling *relabelling, int64_t first, int64_t count, uint8_t *bits) {
    if (relabelling->deal) {
        relabel_clusters(relabelling, first, count, bits);
        return;
    }
    const RowRange wanted = {relabelling->n_train + relabelling->n_test, first, count};
    const RandomKey key = random_key(relabelling->seed, "permutations");
    const int bytes = relabel_bytes(relabelling);
    Range pending[DEEPEST_SPLIT];
    for (int byte = 0; byte < bytes && count > 0; byte++) {
        pending[0] = (Range){.end = wanted.total,
                             .key = random_subkey(key, relabelling->first / LABELS_IN_BYTE + byte)};
        for (int p = 0; p < LABELS_IN_BYTE; p++)
            pending[0].marked[p] = relabelling->n_train;
        for (int depth = 1; depth > 0;) {
            const Range range = pending[--depth];
            if (range.end <= first || range.first >= first + count)
                continue;
            if (range.end - range.first <= BLOCK_ROWS) {
                place(range, wanted, bits + byte, bytes);
            } else {
                split(range, &pending[depth + 1], &pending[depth]);
                depth += 2;
            }
        }
    }
}

// Enough blocks that the way down to them costs little.
enum { SPOOLED_ROWS = 16 * BLOCK_ROWS };

Spool *relabel_spool(SpoolFile *file, Arena *arena, const Relabelling *largest, int64_t rows) {
    const int64_t bytes = relabel_stride(largest);
    return spool_create(
        file, arena,
        (SpoolShape){.rows = rows * bytes, .row_bytes = 1, .max_count = SPOOLED_ROWS * bytes});
}

void relabel_into(const Relabelling *relabelling, int64_t first, int64_t count, Spool *bits,
                  int64_t at) {
    const int64_t bytes = relabel_stride(relabelling);
    for (int64_t done = 0, rows; done < count; done += rows) {
        rows = min_i64(count - done, SPOOLED_ROWS - (first + done) % SPOOLED_ROWS);
        relabel_rows(relabelling, first + done, rows,
                     spool_edit(bits, (at + done) * bytes, rows * bytes));
    }
}

static void deal_contrasts(const Relabelling *relabelling, const uint8_t *bits, int64_t count,
                           float *contrasts) {
    const int bytes = relabel_bytes(relabelling), columns = LABELS_IN_BYTE * bytes;
    float of_bit[2][2][MAX_ROUND];
    for (int k = 0; k < 4; k++)
        for (int p = 0; p < columns; p++)
            of_bit[k / 2][k % 2][p] = (float)relabelling->deal->contrasts[k / 2][k % 2][p];
    for (int64_t i = 0; i < count; i++, bits += bytes + 1) {
        const float *clear = of_bit[bits[bytes]][0], *set = of_bit[bits[bytes]][1];
        for (int b = 0; b < bytes; b++, contrasts += LABELS_IN_BYTE) {
#pragma omp simd
            for (int p = 0; p < LABELS_IN_BYTE; p++) {
                const float if_clear = clear[b * LABELS_IN_BYTE + p],
                            if_set = set[b * LABELS_IN_BYTE + p];
                contrasts[p] = bits[b] & 1 << p ? if_set : if_clear;
            }
        }
    }
}

void relabel_contrasts(const Relabelling *relabelling, const uint8_t *bits, int64_t count,
                       float *contrasts) {
    if (relabelling->deal) {
        deal_contrasts(relabelling, bits, count, contrasts);
        return;
    }
    const float of_label[] = {(float)(-1 / (double)relabelling->n_test),
                              (float)(1 / (double)relabelling->n_train)};
    float of_byte[1 << LABELS_IN_BYTE][LABELS_IN_BYTE];
    for (int byte = 0; byte < LENGTH_OF(of_byte); byte++)
        for (int p = 0; p < LABELS_IN_BYTE; p++)
            of_byte[byte][p] = of_label[byte >> p & 1];
    for (int64_t i = 0; i < count * relabel_bytes(relabelling); i++)
        memcpy(contrasts + i * LABELS_IN_BYTE, of_byte[bits[i]], sizeof of_byte[0]);
}
