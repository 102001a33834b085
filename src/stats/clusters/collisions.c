#include "stats/clusters/collisions.h"

#include "base/order.h"

#include <stdlib.h>

// A common value has over this many times the rows of the median value that repeats.
enum { COMMON_FACTOR = 8, LARGEST_MEDIAN = 1023, MIN_GAPS = 8 };

CellSample cell_sample_alloc(Arena *arena, const int counts[2], int width) {
    const int rows = counts[0] + counts[1], slots = 4 << ilogb(rows + 1);
    return (CellSample){.counts = {counts[0], counts[1]},
                        .width = width,
                        .cells = arena_alloc(arena, rows, width * sizeof(float)),
                        .groups = ARENA_ARRAY(arena, int, rows),
                        .sizes = arena_alloc(arena, rows, sizeof(int[2])),
                        .slot_count = slots,
                        .slots = ARENA_ARRAY(arena, int, slots),
                        .hashes = ARENA_ARRAY(arena, uint64_t, rows),
                        .gaps = ARENA_ARRAY(arena, double, (rows / 2)),
                        .split = ARENA_ARRAY(arena, SplitRow, max_i64(counts[0], counts[1]))};
}

double cell_sample_bytes(double rows, int width) {
    return rows * (4.0 * width + 40 + sizeof(SplitRow));
}

static void find_groups(CellSample *sample, ClusterKey key) {
    const int rows = sample->counts[0] + sample->counts[1], mask = sample->slot_count - 1;
    uint64_t *hashes = sample->hashes;
    int *slots = sample->slots;
    memset(slots, -1, sample->slot_count * sizeof *slots);
    memset(sample->sizes, 0, rows * sizeof *sample->sizes);
    for (int i = 0; i < rows; i++)
        hashes[i] = key_hash(key, sampled_row(sample, i));
    for (int i = 0; i < rows; i++) {
        int slot = (int)(hashes[i] >> 36) & mask;
        while (slots[slot] >= 0 && hashes[slots[slot]] != hashes[i])
            slot = (slot + 1) & mask;
        const int group = slots[slot] < 0 ? i : slots[slot];
        sample->groups[i] = slots[slot] = group;
        sample->sizes[group][i >= sample->counts[0]]++;
    }
}

static int median_repeats(const CellSample *sample, int table) {
    int of_size[LARGEST_MEDIAN + 1] = {0}, repeated = 0, median = 2;
    for (int i = 0; i < sample->counts[0] + sample->counts[1]; i++) {
        if (sample->sizes[i][table] > 1) {
            of_size[min_i64(sample->sizes[i][table], LARGEST_MEDIAN)]++;
            repeated++;
        }
    }
    for (int below = of_size[2]; 2 * below < repeated;)
        below += of_size[++median];
    // The median of a few may itself be a common value.
    return repeated < COMMON_FACTOR ? 2 : median;
}

static void add_pairs(const int sizes[2], Pairs *pairs) {
    for (int t = 0; t < 2; t++)
        pairs->within[t] += sizes[t] * (sizes[t] - 1.0) / 2;
    pairs->across += (double)sizes[0] * sizes[1];
}

Collisions count_collisions(CellSample *sample, ClusterKey key) {
    find_groups(sample, key);
    for (int t = 0; t < 2; t++)
        sample->largest[t] = COMMON_FACTOR * median_repeats(sample, t);
    Collisions found = {0};
    int values = 0;
    for (int i = 0; i < sample->counts[0] + sample->counts[1]; i++) {
        const int *sizes = sample->sizes[i];
        values += sample->groups[i] == i;
        if (sizes[0] + sizes[1] < 2)
            continue;
        add_pairs(sizes, &found.all);
        if (!is_common_value(sample, i))
            add_pairs(sizes, &found.rare);
    }
    found.values = values;
    return found;
}

static int by_others_and_cell(const void *left, const void *right) {
    const SplitRow *a = left, *b = right;
    return a->others != b->others ? (a->others > b->others ? 1 : -1)
                                  : (a->cell > b->cell) - (a->cell < b->cell);
}

// Sorts the table's rows that have the cell and no common value, and returns their number.
static int split_rows(CellSample *sample, int table, int column, ClusterKey others) {
    int count = 0;
    for (int i = table * sample->counts[0]; i < sample->counts[0] + table * sample->counts[1];
         i++) {
        const float *row = sampled_row(sample, i);
        if (!isnan(row[column]) && !is_common_value(sample, sample->groups[i]))
            sample->split[count++] = (SplitRow){key_hash(others, row), row[column]};
    }
    qsort(sample->split, count, sizeof *sample->split, by_others_and_cell);
    return count;
}

// The step of the grid on which the sorted cells lie. A few finer cells must not hide it.
static double find_step(const SplitRow *rows, int count, double *gaps) {
    double smallest = INFINITY, last_repeated = NAN;
    int gap_count = 0, usual = 0;
    for (int i = 1; i < count; i++) {
        const double cell = rows[i].cell, before = rows[i - 1].cell;
        if (cell > before) {
            smallest = fmin(smallest, cell - before);
            continue;
        }
        if (cell > last_repeated)
            gaps[gap_count++] = cell - last_repeated;
        last_repeated = cell;
    }
    if (gap_count < MIN_GAPS)
        return smallest;
    const double median = select_value(gaps, gap_count, gap_count / 2);
    for (int k = 0; k < gap_count; k++)
        usual += fabs(gaps[k] - median) < 0.01 * median;
    return 2 * usual >= gap_count ? median : smallest;
}

double count_near_misses(CellSample *sample, ClusterKey key, int table) {
    const SplitRow *rows = sample->split;
    int count = split_rows(sample, table, key.columns[0], (ClusterKey){0});
    const double step = find_step(rows, count, sample->gaps);
    double pairs = 0;
    if (key.count > 1)
        count =
            split_rows(sample, table, key.columns[0], (ClusterKey){key.count - 1, key.columns + 1});
    for (int i = 1, run = 0, near = 0; i < count; i++) {
        if (by_others_and_cell(&rows[i - 1], &rows[i]) != 0) {
            const bool is_near = rows[i].others == rows[i - 1].others &&
                                 (double)rows[i].cell - rows[i - 1].cell < 1.5 * step;
            near = is_near ? i - run : 0;
            run = i;
        }
        pairs += near;
    }
    return pairs;
}
