#include "train/detect/align.h"

#include "comm/matrix.h"

enum { KNOTS = 256, MIN_EDGES = 3 };

// A line through points, with `from` ascending.
typedef struct {
    int column, count;
    double from[KNOTS], to[KNOTS];
} QuantileMap;

struct Realignment {
    int row_cells, count;
    QuantileMap maps[];
};

// Returns false if no cell is present.
static bool find_quantiles(ValueSample sample, BinnedSample rows, int column, double *quantiles) {
    for (int i = 0; i < rows.rows; i++)
        if (binned_column(rows, column)[i] == MISSING_BIN)
            *sample_cell(sample, i, column) = NAN;
    double sorted[MAX_SAMPLED_ROWS];
    const int count = sample_sorted(sample, column, sorted);
    for (int k = 0; k < KNOTS && count > 0; k++)
        quantiles[k] = sorted[(2 * k + 1) * count / (2 * KNOTS)];
    return count > 0;
}

// Tied training values go to the mean of the test values that share their ranks.
static void merge_ties(QuantileMap *map) {
    for (int first = 0, end = 0; first < KNOTS; first = end) {
        double sum = 0;
        for (; end < KNOTS && map->from[end] == map->from[first]; end++)
            sum += map->to[end];
        map->from[map->count] = map->from[first];
        map->to[map->count++] = sum / (end - first);
    }
}

static double map_value(const QuantileMap *map, double value) {
    int low = 0, high = map->count - 1;
    if (value <= map->from[low] || value >= map->from[high])
        return map->to[value <= map->from[low] ? low : high];
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        *(map->from[middle] <= value ? &low : &high) = middle;
    }
    const double along = (value - map->from[low]) / (map->from[high] - map->from[low]);
    return map->to[low] + along * (map->to[high] - map->to[low]);
}

static void map_rows(const void *context, const void *in, int64_t count, void *out) {
    const Realignment *realignment = context;
    const QuantileMap *maps = realignment->maps;
    float *row = memcpy(out, in, count * realignment->row_cells * sizeof *row);
    for (int64_t i = 0; i < count; i++, row += realignment->row_cells)
        for (const QuantileMap *map = maps; map < maps + realignment->count; map++)
            if (!isnan(row[map->column]))
                row[map->column] = (float)map_value(map, row[map->column]);
}

RowMatrix realigned(const Realignment *realignment, const RowMatrix *recorded, Arena *arena) {
    return realignment ? matrix_view(recorded, recorded->width, map_rows, realignment, arena)
                       : *recorded;
}

Status realignment_fit(Comm comm, const TrainingData *data, uint64_t seed, const BinnedPair *pair,
                       const bool *is_marked, Arena *arena, const Realignment **realignment) {
    size_t bytes = sizeof(Realignment);
    for (int c = 0; c < pair->column_count; c++)
        bytes += is_marked[c] * sizeof(QuantileMap);
    Realignment *made = arena_alloc(arena, 1, bytes);
    TRY(comm_agree(comm, arena_status(arena)));
    SCOPED_ARENA(scratch);
    ValueSample train, test;
    TRY(binned_pair_values(comm, data, false, seed, &scratch, &train));
    TRY(binned_pair_values(comm, data, true, seed, &scratch, &test));
    for (int c = 0; c < pair->column_count; c++) {
        const BinMapper *mapper = &pair->mappers[c];
        QuantileMap *map = &made->maps[made->count];
        if (!is_marked[c] || mapper->is_category || mapper->edge_count < MIN_EDGES ||
            !find_quantiles(train, pair->train, c, map->from) ||
            !find_quantiles(test, pair->test, c, map->to))
            continue;
        map->column = c;
        merge_ties(map);
        made->count++;
    }
    made->row_cells = data->layout.row_cells;
    *realignment = made->count > 0 ? made : NULL;
    return STATUS_OK;
}
