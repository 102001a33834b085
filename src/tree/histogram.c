#include "tree/histogram.h"

#include "base/lookup.h"

enum { COLUMNS_AT_ONCE = 4, MARK_WORDS = BINNED_TILE / 64 };

// Additions to one bin wait for each other, so beyond this share it pays to pick out the other
// rows.
static const float USUAL_SHARE = 0.85F;

SummedColumn summed_column(BinnedColumns all, int column, int place) {
    SummedColumn summed = {column, place, column_bins(&all.of[column]), -1};
    for (int bin = 0; bin < summed.bins; bin++)
        summed.usual = all.of[column].shares[bin] > USUAL_SHARE ? bin : summed.usual;
    return summed;
}

// A bit for each of 64 cells that is not `usual`.
static uint64_t mark_others(const uint8_t *cells, int usual) {
    uint64_t marks = 0;
#if defined(__x86_64__)
    for (int i = 0; i < 64; i += 16)
        marks |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(
                     _mm_loadu_si128((const void *)(cells + i)), _mm_set1_epi8((char)usual)))
                 << i;
#else
    for (int i = 0; i < 64; i++)
        marks |= (uint64_t)(cells[i] == usual) << i;
#endif
    return ~marks;
}

// Of the marked rows, whose leaves from `first` on have the histograms.
static void add_unusual(const PackedHistograms *summing, const GradientPair *pairs,
                        const uint8_t *leaves, int first, const uint64_t marks[MARK_WORDS],
                        TileRows rows) {
    for (const SummedColumn *column = summing->columns + summing->dense_count;
         column < summing->columns + summing->count; column++) {
        const uint8_t *cells = column_ahead(rows, column->column);
        PackedSum *packed = summing->packed + column->place;
        for (int base = 0; base < BINNED_TILE; base += 64) {
            uint64_t left = marks[base / 64] & mark_others(cells + base, column->usual);
            for (; left; left &= left - 1) {
                const int row = base + __builtin_ctzll(left);
                packed[(leaves[row] - first) * summing->leaf_bins + cells[row]] +=
                    pair_packed(pairs[row]);
            }
        }
    }
}

void histograms_add_root(const PackedHistograms *summing, const GradientPair *pairs,
                         TileRows rows) {
    const SummedColumn *columns = summing->columns;
    PackedSum packed[BINNED_TILE], total = 0;
    for (int i = rows.begin; i < rows.end; i++)
        total += packed[i] = pair_packed(pairs[i]);
    summing->totals[0] += total;
    int c = 0;
    for (; c + COLUMNS_AT_ONCE <= summing->dense_count; c += COLUMNS_AT_ONCE) {
        const uint8_t *cells[COLUMNS_AT_ONCE];
        PackedSum *histograms[COLUMNS_AT_ONCE];
        for (int k = 0; k < COLUMNS_AT_ONCE; k++) {
            cells[k] = column_ahead(rows, columns[c + k].column);
            histograms[k] = summing->packed + columns[c + k].place;
        }
        for (int64_t i = rows.begin; i < rows.end; i++)
            for (int k = 0; k < COLUMNS_AT_ONCE; k++)
                histograms[k][cells[k][i]] += packed[i];
    }
    for (; c < summing->dense_count; c++) {
        const uint8_t *cells = column_ahead(rows, columns[c].column);
        PackedSum *histogram = summing->packed + columns[c].place;
        for (int i = rows.begin; i < rows.end; i++)
            histogram[cells[i]] += packed[i];
    }
    if (summing->dense_count == summing->count)
        return;
    static const uint8_t all_in_root[BINNED_TILE];
    uint64_t marks[MARK_WORDS];
    for (int word = 0; word < MARK_WORDS; word++)
        marks[word] = mark_rows_between(64 * word, rows.begin, rows.end);
    add_unusual(summing, pairs, all_in_root, 0, marks, rows);
}

typedef struct {
    int count;
    uint16_t rows[BINNED_TILE];
    PackedSum pairs[BINNED_TILE], *histograms[BINNED_TILE];
} Selection;

// Several columns at once share the loads of a row, and hide the wait for a bin that repeats.
static void add_selection(const PackedHistograms *summing, const Selection *selection,
                          TileRows rows) {
    const SummedColumn *columns = summing->columns;
    const int count = selection->count;
    int c = 0;
    for (; c + COLUMNS_AT_ONCE <= summing->dense_count; c += COLUMNS_AT_ONCE) {
        const uint8_t *cells[COLUMNS_AT_ONCE];
        int64_t starts[COLUMNS_AT_ONCE];
        for (int k = 0; k < COLUMNS_AT_ONCE; k++)
            cells[k] = column_ahead(rows, columns[c + k].column), starts[k] = columns[c + k].place;
        for (int i = 0; i < count; i++) {
            const int64_t row = selection->rows[i];
            const PackedSum pair = selection->pairs[i];
            PackedSum *histogram = selection->histograms[i];
            int64_t at[COLUMNS_AT_ONCE];
            for (int k = 0; k < COLUMNS_AT_ONCE; k++)
                at[k] = starts[k] + cells[k][row];
            for (int k = 0; k < COLUMNS_AT_ONCE; k++)
                histogram[at[k]] += pair;
        }
    }
    for (; c < summing->dense_count; c++) {
        const uint8_t *cells = column_ahead(rows, columns[c].column);
        const int place = columns[c].place;
        for (int i = 0; i < count; i++)
            selection->histograms[i][place + cells[selection->rows[i]]] += selection->pairs[i];
    }
}

int histograms_add_leaves(const PackedHistograms *summing, const TileState *state, int first,
                          TileRows rows) {
    Selection selection;
    uint64_t marks[MARK_WORDS] = {0};
    selection.count =
        rows_in_leaves(state->leaves, first, rows.begin, rows.end, selection.rows, marks);
    for (int i = 0; i < selection.count; i++) {
        const int row = selection.rows[i];
        selection.pairs[i] = pair_packed(state->pairs[row]);
        selection.histograms[i] =
            summing->packed + (state->leaves[row] - first) * summing->leaf_bins;
    }
    add_selection(summing, &selection, rows);
    if (summing->dense_count == summing->count)
        return selection.count;
    for (int i = 0; i < selection.count; i++)
        summing->totals[state->leaves[selection.rows[i]] - first] += selection.pairs[i];
    add_unusual(summing, state->pairs, state->leaves, first, marks, rows);
    return selection.count;
}

void histograms_unpack(const PackedHistograms *summing, int leaves, GradientSum *sums) {
    for (int leaf = 0; leaf < leaves; leaf++) {
        for (int c = summing->dense_count; c < summing->count; c++) {
            const SummedColumn column = summing->columns[c];
            PackedSum *packed = summing->packed + leaf * summing->leaf_bins + column.place,
                      left = summing->totals[leaf];
            for (int bin = 0; bin < column.bins; bin++)
                left -= packed[bin];
            packed[column.usual] = left;
        }
        summing->totals[leaf] = 0;
    }
    unpack_sums(summing->packed, leaves * summing->leaf_bins, sums);
}
