#include "train/mask/pattern.h"

#include "train/mask/masker.h"
#include "train/mask/pattern_tuning.h"

static bool is_lacked_more(const TrainingData *data, int column) {
    const double n = (double)data->train.matrix.rows.total;
    const double t = (double)data->test.matrix.rows.total;
    const double had = data->train_missing[column], wanted = data->test_missing[column];
    return wanted - had > min_column_evidence * proportion_gap_error(had, n, wanted, t);
}

// The fuller a column is, the more it can tell the later ones.
static void take_turns(const TrainingData *data, Patterns *patterns) {
    int *columns = patterns->columns;
    for (int c = 0; c < data->layout.column_count; c++) {
        patterns->turns[c] = -1;
        if (!is_lacked_more(data, c))
            continue;
        int at = patterns->count++;
        for (; at > 0 && data->test_missing[columns[at - 1]] > data->test_missing[c]; at--)
            columns[at] = columns[at - 1];
        columns[at] = c;
    }
    for (int h = 0; h < patterns->count; h++)
        patterns->turns[columns[h]] = h;
}

Status patterns_fit(Comm comm, const TrainingData *data, uint64_t seed, BinnedPair *pair,
                    Arena *arena, Patterns *patterns) {
    *patterns = (Patterns){.columns = ARENA_ARRAY(arena, int, pair->column_count),
                           .turns = ARENA_ARRAY(arena, int, pair->column_count),
                           .mappers = pair->mappers};
    TRY(comm_agree(comm, arena_status(arena)));
    take_turns(data, patterns);
    if (patterns->count == 0)
        return STATUS_OK;
    const double cells = (double)patterns->count * (pair->test.rows + 8 * BIN_COUNT);
    patterns->radius = (int)clip(max_cells_read / cells, MIN_RADIUS, pair->column_count);
    patterns->trees = ARENA_ARRAY(arena, PatternTree, patterns->count);
    patterns->rates = ARENA_ARRAY(arena, PatternRates, patterns->count);
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(pattern_trees_grow(comm, pair, patterns));
    pattern_rates_fit(pair, random_key(seed, "surveyed masks"), patterns);
    // Ranks on different CPUs could round their way to different tilts.
    comm_broadcast(comm, patterns->rates, patterns->count * (int64_t)sizeof(PatternRates), 0);
    return STATUS_OK;
}

static int bin_in_row(const Masker *masker, const float *row, int column) {
    return bin_of(&masker->plan->patterns.mappers[column],
                  layout_value(&masker->data->layout, row, column));
}

// A number's left bins are its lowest, so one comparison serves in place of a search.
static int child_in_row(const Masker *masker, const PatternNode *node, const float *row,
                        const float *hidden) {
    const Patterns *patterns = &masker->plan->patterns;
    const InputColumn *column = &masker->data->layout.columns[node->column];
    const float cell = row[column->first_cell], *edges = patterns->mappers[node->column].edges;
    const int turn = patterns->turns[node->column];
    const bool is_missing = (turn >= 0 && hidden[turn] != 0) | (isnan(cell) != 0);
    if (column_is_category(column))
        return pattern_child(node,
                             is_missing ? MISSING_BIN : bin_in_row(masker, row, node->column));
    const int left_count = __builtin_ctz(~node->left_bins);
    const bool is_left = left_count > 0 && cell <= edges[left_count - 1];
    const bool missing_is_left = node->left_bins >> MISSING_BIN;
    return node->left + !((is_missing & missing_is_left) | (!is_missing & is_left));
}

// Rows are the inner loop, since a row's turns wait on each other.
static Status draw(Masker *masker, RandomKey key, const Batch *batch) {
    const Patterns *patterns = &masker->plan->patterns;
    for (int h = 0; h < patterns->count; h++) {
        const PatternNode *nodes = patterns->trees[h].nodes;
        const PatternRates *rates = &patterns->rates[h];
        for (int64_t i = 0; i < batch->rows.count; i++) {
            const float *row = batch->values + i * masker->data->layout.row_cells;
            float *hidden = masker->hidden + i * patterns->count;
            int at = 0;
            while (nodes[at].left && rates->hidden_share > 0)
                at = child_in_row(masker, &nodes[at], row, hidden);
            const int bin = rates->tilting_column == NO_TILT
                                ? 0
                                : bin_in_row(masker, row, rates->tilting_column);
            const uint64_t noise = mix_bits(key.bits + mix_bits(batch->rows.first + i));
            hidden[h] = 0x1p-32 * (uint32_t)mix_bits(noise + h) < pattern_chance(rates, at, bin);
        }
    }
    return STATUS_OK;
}

const MaskerType pattern_masker = {.draw = draw};
