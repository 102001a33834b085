#include "encode/sketch.h"

#include <stdlib.h>

enum { SAMPLE_CELLS = 1 << 17, MIN_SAMPLE_ROWS = 32 };

Sketch sketch_create(int64_t rows, int width, Arena *arena) {
    const double most =
        clip(SAMPLE_CELLS / fmax(width, 1), MIN_SAMPLE_ROWS, SKETCH_MAX_SAMPLE_ROWS);
    Sketch sketch = {.rows = rows, .width = width, .sample_rows = (int)fmin((double)rows, most)};
    sketch.sample = ARENA_ARRAY(arena, double, ((int64_t)sketch.sample_rows * width));
    sketch.extremes = ARENA_ARRAY(arena, Extremes, width);
    for (int c = 0; c < width && sketch.extremes; c++)
        for (int i = 0; i < EXTREME_COUNT; i++)
            sketch.extremes[c].highest[i] = sketch.extremes[c].minus_lowest[i] = -INFINITY;
    return sketch;
}

// One row of each of so many equal stretches, at a place that follows no period of the table.
void sketch_sample(Sketch *sketch, const double *cells, int64_t first, int64_t count) {
    const int64_t rows = sketch->sample_rows, width = sketch->width, end = first + count;
    if (count == 0)
        return;
    for (int64_t i = range_owner(sketch->rows, first, rows);
         i <= range_owner(sketch->rows, end - 1, rows); i++) {
        const RowRange stretch = range_of_part(sketch->rows, i, rows);
        const int64_t row = stretch.first + (int64_t)(mix_bits(i) % max_i64(stretch.count, 1));
        for (int64_t c = 0; c < width && row >= first && row < end; c++)
            sketch->sample[c * rows + i] = cells[(row - first) * width + c];
    }
}

static void keep_if_extreme(double *list, double value) {
    if (!(value > list[EXTREME_COUNT - 1]))
        return;
    int i = EXTREME_COUNT - 1;
    for (; i > 0 && value > list[i - 1]; i--)
        list[i] = list[i - 1];
    list[i] = value;
}

// Backwards, since in a sorted column the last rows have all the new extremes.
void sketch_extremes(Sketch *sketch, int column, const double *cells, int64_t count) {
    const int64_t width = sketch->width;
    Extremes *e = &sketch->extremes[column];
    double high = e->highest[EXTREME_COUNT - 1], low = -e->minus_lowest[EXTREME_COUNT - 1];
    for (int64_t at = (count - 1) * width + column; at >= 0; at -= width) {
        const double value = cells[at];
        if (__builtin_expect(!(value > high || value < low), 1))
            continue;
        // Adding zero hides which sign of zero came first.
        keep_if_extreme(e->highest, value + 0.0);
        keep_if_extreme(e->minus_lowest, -(value + 0.0));
        high = e->highest[EXTREME_COUNT - 1], low = -e->minus_lowest[EXTREME_COUNT - 1];
    }
}

static void merge_extremes(void *from, void *into, int *count, MPI_Datatype *type) {
    (void)type;
    const Extremes *own = from;
    for (Extremes *all = into; all < (Extremes *)into + *count; all++, own++) {
        for (int i = 0; i < EXTREME_COUNT; i++) {
            keep_if_extreme(all->highest, own->highest[i]);
            keep_if_extreme(all->minus_lowest, own->minus_lowest[i]);
        }
    }
}

void sketch_pool(Comm comm, Sketch *sketch) {
    const int64_t cells = (int64_t)sketch->sample_rows * sketch->width;
    comm_reduce_all(comm, sketch->sample, cells, MPI_DOUBLE, MPI_SUM);
    for (int64_t i = 0; i < cells; i++)
        sketch->sample[i] += 0.0;
    comm_merge_all(comm, sketch->extremes, sketch->width, sizeof(Extremes), merge_extremes);
}

int sketch_present(Sketch column, double *values) {
    int count = 0;
    for (int i = 0; i < column.sample_rows; i++)
        if (!isnan(column.sample[i]))
            values[count++] = column.sample[i];
    return count;
}

static void add_tallied(Tally *tally, double value, int side, double cells) {
    Tallied added = {.value = value};
    added.cells[side] = cells;
    if (isfinite(value))
        tally->of[tally->count++] = added;
}

static void add_side(Sketch column, int side, Tally *tally) {
    const bool is_whole = column.sample_rows == column.rows;
    const double *highest = column.extremes->highest, *lowest = column.extremes->minus_lowest;
    // Past the last of the extremes, they have every cell.
    const double high = is_whole ? INFINITY : highest[EXTREME_COUNT - 1];
    const double low = is_whole ? -INFINITY : -lowest[EXTREME_COUNT - 1];
    for (int i = 0; i < column.sample_rows; i++)
        if (column.sample[i] >= low && column.sample[i] <= high)
            add_tallied(tally, column.sample[i], side, (double)column.rows / column.sample_rows);
    for (int i = 0; i < EXTREME_COUNT && !is_whole; i++) {
        add_tallied(tally, highest[i], side, 1);
        if (-lowest[i] < high)
            add_tallied(tally, 0.0 - lowest[i], side, 1);
    }
}

static int compare_tallied(const void *first, const void *second) {
    const Tallied *a = first, *b = second;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value)
                                : (a->cells[0] + a->cells[1] > b->cells[0] + b->cells[1]) -
                                      (a->cells[0] + a->cells[1] < b->cells[0] + b->cells[1]);
}

void tally_sketches(const Sketch columns[2], Tally *tally) {
    for (int side = 0; side < 2; side++)
        if (columns[side].rows > 0)
            add_side(columns[side], side, tally);
    qsort(tally->of, tally->count, sizeof *tally->of, compare_tallied);
    int count = 0;
    for (int i = 0; i < tally->count; i++) {
        if (count == 0 || tally->of[i].value != tally->of[count - 1].value) {
            tally->of[count++] = tally->of[i];
            continue;
        }
        for (int side = 0; side < 2; side++)
            tally->of[count - 1].cells[side] += tally->of[i].cells[side];
    }
    tally->count = count;
}
