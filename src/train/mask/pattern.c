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

enum { DRAWN_TOGETHER = 256 };

typedef struct {
    Isa isa;
    bool *is_read; // of every column, by a tree or a tilt
    uint8_t *bins; // room for DRAWN_TOGETHER rows
} Drawing;

static Status prepare(Masker *masker, Arena *arena) {
    const Patterns *patterns = &masker->plan->patterns;
    const int columns = masker->data->layout.column_count;
    Drawing *drawing = masker->state = ARENA_ARRAY(arena, Drawing, 1);
    const Drawing made = {isa_chosen(), ARENA_ARRAY(arena, bool, columns),
                          arena_alloc(arena, columns, DRAWN_TOGETHER)};
    TRY(comm_agree(masker->comm, arena_status(arena)));
    *drawing = made;
    for (int h = 0; h < patterns->count; h++) {
        const Leaf *tree = patterns->trees[h].leaves;
        for (int k = 1; k < tree_size(tree); k++)
            drawing->is_read[tree[k].column] = true;
        if (patterns->rates[h].tilting_column != NO_TILT)
            drawing->is_read[patterns->rates[h].tilting_column] = true;
    }
    return STATUS_OK;
}

static BinnedSample bin_read_columns(const Masker *masker, const float *rows, int count) {
    const Drawing *drawing = masker->state;
    const InputLayout *layout = &masker->data->layout;
    const BinnedSample binned = {(int)round_up(count, ROUTED_TOGETHER), drawing->bins};
    for (int c = 0; c < layout->column_count; c++) {
        if (!drawing->is_read[c])
            continue;
        float values[DRAWN_TOGETHER];
        for (int64_t i = 0; i < count; i++)
            values[i] = layout_value(layout, rows + i * layout->row_cells, c);
        bin_cells(&masker->plan->patterns.mappers[c], values, 1, count, binned_column(binned, c));
    }
    return binned;
}

// Each turn leaves its holes in the bins, for the later trees to see.
static void draw_together(Masker *masker, RandomKey key, const Batch *batch, int64_t first,
                          int count) {
    const Patterns *patterns = &masker->plan->patterns;
    const Isa isa = ((const Drawing *)masker->state)->isa;
    const BinnedSample binned =
        bin_read_columns(masker, batch->values + first * masker->data->layout.row_cells, count);
    const int64_t turns = patterns->count;
    uint64_t noise[DRAWN_TOGETHER];
    for (int i = 0; i < count; i++)
        noise[i] = mix_bits(key.bits + mix_bits(batch->rows.first + first + i));
    for (int h = 0; h < turns; h++) {
        const PatternRates *rates = &patterns->rates[h];
        uint8_t leaves[DRAWN_TOGETHER], *own = binned_column(binned, patterns->columns[h]);
        const uint8_t *tilting =
            rates->tilting_column == NO_TILT ? own : binned_column(binned, rates->tilting_column);
        float *hidden = masker->hidden + first * turns + h;
        tree_route_columns(isa, patterns->trees[h].leaves, binned.bins, binned.rows, leaves);
        for (int i = 0; i < count; i++) {
            const bool hides = 0x1p-32 * (uint32_t)mix_bits(noise[i] + h) <
                               pattern_chance(rates, leaves[i], tilting[i]);
            hidden[i * turns] = hides;
            own[i] = hides ? MISSING_BIN : own[i];
        }
    }
}

static Status draw(Masker *masker, RandomKey key, const Batch *batch) {
    for (int64_t first = 0; first < batch->rows.count; first += DRAWN_TOGETHER)
        draw_together(masker, key, batch, first,
                      (int)min_i64(DRAWN_TOGETHER, batch->rows.count - first));
    return STATUS_OK;
}

const MaskerType pattern_masker = {.prepare = prepare, .draw = draw};
