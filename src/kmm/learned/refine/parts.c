#include "kmm/learned/refine/parts.h"

#include "base/top_items.h"
#include "kmm/learned/refine/offsets.h"
#include "stats/sample.h"

#include <string.h>

// Of each table.
enum { MIN_SAMPLED = 256, MAX_SAMPLED = 4096, SAMPLED_VALUES = 1 << 19, SHUFFLED_ROWS = 256 };

Status sample_for_parts(const Task *task, Arena *arena, PartSample *sample) {
    const KmmPlan *plan = task->plan;
    const int64_t most =
        (int64_t)clip(SAMPLED_VALUES / (double)plan->width, MIN_SAMPLED, MAX_SAMPLED);
    const int counts[] = {(int)min_i64(plan->n_train, most), (int)min_i64(plan->n_test, most)};
    const int count = counts[0] + counts[1], code_width = task->train->code_width,
              width = task_cells(task, 0)->width;
    float *features = arena_alloc(arena, count, plan->width * sizeof(float)),
          *codes = arena_alloc(arena, count, code_width * sizeof(float)),
          *cells = arena_alloc(arena, count, width * sizeof(float));
    TRY(comm_agree(task->comm, arena_status(arena)));
    *sample = (PartSample){{.count = count, .features = features, .codes = codes}, cells, width};
    for (int side = 0; side < 2; side++) {
        const RowMatrix *table = side ? task->test : task->train;
        const RandomKey key = random_subkey(random_key(plan->seed, "described rows"), side);
        const int64_t at = (int64_t)side * counts[0];
        const RowFetch arrays[] = {
            {.source = row_source_of(table), .out = features + at * plan->width},
            {.source = row_codes_of(table), .out = codes + at * code_width},
            {.source = row_source_of(task_cells(task, side)), .out = cells + at * width}};
        TRY(collect_sample(task->comm, arrays, LENGTH_OF(arrays), key, counts[side]));
    }
    return STATUS_OK;
}

static LearnedTerm name_grid(const Ensemble *ensemble, const Grid *grid) {
    const BinnedColumn *first = &ensemble->columns.of[grid->columns[0]],
                       *second = &ensemble->columns.of[grid->columns[1]];
    const int edges = first->mapper.edge_count;
    return (LearnedTerm){.kind = first != second             ? EFFECT_GRID
                                 : first->mapper.is_category ? EFFECT_LEVELS
                                 : edges == 0                ? EFFECT_MISSING
                                 : edges == 1                ? EFFECT_STEP
                                                             : EFFECT_CURVE,
                         .column_count = 1 + (first != second),
                         .columns = {first->source, second->source}};
}

// The effects are like variances. A column is named down to a quarter of the leader's deviation.
static LearnedTerm name_by_effects(EffectKind kind, BinnedColumns columns, const double *effects) {
    TopItems top = {.max = MAX_TERM_COLUMNS};
    for (int c = 0; c < columns.count; c++)
        top_items_offer(&top, c, effects[c]);
    LearnedTerm term = {.kind = kind};
    for (int k = 0; k < top.count && top.scores[k] > top.scores[0] / 16; k++)
        term.columns[term.column_count++] = columns.of[top.items[k]].source;
    return term;
}

static LearnedTerm name_trees(const Ensemble *ensemble) {
    double gains[MAX_BINNED_COLUMNS] = {0};
    for (const Leaf *leaf = ensemble->leaves; leaf < ensemble->leaves + ensemble->size.leaves;
         leaf++)
        if (leaf->parent >= 0)
            gains[leaf->column] += leaf->gain;
    return name_by_effects(EFFECT_TREES, ensemble->columns, gains);
}

static TileRows load_rows(const Ensemble *ensemble, PartSample sample, int64_t first, int count,
                          uint8_t *bins) {
    bin_rows(ensemble->columns, sample.cells + first * sample.width, sample.width, count, bins);
    return (TileRows){isa_chosen(), bins, 0, count, 0};
}

// Permutation importance: how far the output moves when each row takes its neighbour's cell.
static void add_network_effects(const Ensemble *ensemble, TileRows rows, uint8_t *bins,
                                double *effects) {
    const Perceptron *network = ensemble->network;
    float before[SHUFFLED_ROWS] = {0};
    perceptron_add(network, rows, 1, before);
    bool is_input[MAX_BINNED_COLUMNS] = {0};
    for (int k = 0; k < network->input_count; k++)
        is_input[network->columns[k]] = true;
    for (int64_t c = 0; c < ensemble->columns.count; c++) {
        if (!is_input[c])
            continue;
        uint8_t *column = bins + c * BINNED_TILE, own[SHUFFLED_ROWS];
        memcpy(own, column, rows.end);
        for (int i = 0; i < rows.end; i++)
            column[i] = own[(i + 1) % rows.end];
        float after[SHUFFLED_ROWS] = {0};
        perceptron_add(network, rows, 1, after);
        for (int i = 0; i < rows.end; i++)
            effects[c] += square(after[i] - before[i]);
        memcpy(column, own, rows.end);
    }
}

// The sample starts with training rows and ends with test rows.
static LearnedTerm name_network(const Ensemble *ensemble, PartSample sample, uint8_t *bins) {
    double effects[MAX_BINNED_COLUMNS] = {0};
    const int count = (int)min_i64(SHUFFLED_ROWS, sample.rows.count);
    for (int side = 0; side < 2; side++)
        add_network_effects(
            ensemble, load_rows(ensemble, sample, side * (sample.rows.count - count), count, bins),
            bins, effects);
    return name_by_effects(EFFECT_NETWORK, ensemble->columns, effects);
}

Status find_parts(const Refinement *refinement, PartSample sample, Arena *arena,
                  EnsembleParts *parts) {
    const Ensemble *ensemble = refinement->ensemble;
    const EnsembleSize size = ensemble->size;
    const int64_t room = size.grids + 2, rows = sample.rows.count;
    EnsemblePart *of = ARENA_ARRAY(arena, EnsemblePart, room);
    float *scores = arena_alloc(arena, room, rows * sizeof(float));
    uint8_t *bins = arena_alloc(arena, ensemble->columns.count, BINNED_TILE);
    TRY(arena_status(arena));
    int count = 0;
    for (; count < size.grids; count++)
        of[count].term = name_grid(ensemble, &ensemble->grids[count]);
    if (size.leaves > 0)
        of[count++].term = name_trees(ensemble);
    if (size.networks > 0)
        of[count++].term = name_network(ensemble, sample, bins);
    for (int p = 0; p < count; p++)
        of[p].scores = scores + p * rows;
    for (int64_t first = 0; first < rows; first += BINNED_TILE) {
        const TileRows tile =
            load_rows(ensemble, sample, first, (int)min_i64(BINNED_TILE, rows - first), bins);
        for (int p = 0; p < count; p++) {
            float *out = of[p].scores + first;
            if (p < size.grids) {
                const GridTerm grid = ensemble_grid(ensemble, p);
                grid_add(&grid, tile, refinement->factor, out);
            } else if (of[p].term.kind == EFFECT_TREES) {
                ensemble_add_trees(ensemble, tile, refinement->factor, out);
            } else {
                perceptron_add(ensemble->network, tile, refinement->factor, out);
            }
        }
    }
    *parts = (EnsembleParts){count, of};
    return STATUS_OK;
}
