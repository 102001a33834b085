// A numeric column of both samples is sorted once, and everything is read off that order.
#include "judge/compare/column.h"

#include "comm/select.h"

enum { QUANTILE_BINS = 4, MIN_VALUES_FOR_GRID = 5 };

// The cells that share one value.
typedef struct {
    float value;
    float shares[SERIES_COUNT]; // of each series' whole sample
    int end;                    // in `order`
} Tie;

struct SortedColumn {
    int present, tie_count;
    uint64_t *order, *spare; // a cell's key, and in the low half its place in the sample
    Tie *ties;
    double shares[SERIES_COUNT], squares[SERIES_COUNT]; // Σw and Σw² of the cells that are present
};

SortedColumn *sorted_column_create(Arena *arena, const PairSample *sample) {
    const int count = pair_rows(sample);
    SortedColumn *sorted = ARENA_ARRAY(arena, SortedColumn, 1);
    if (sorted)
        *sorted = (SortedColumn){.order = ARENA_ARRAY(arena, uint64_t, count),
                                 .spare = ARENA_ARRAY(arena, uint64_t, count),
                                 .ties = ARENA_ARRAY(arena, Tie, count)};
    return sorted;
}

// By radix, a byte at a time, which is ten times as fast as qsort here.
static void sort_cells(const float *cells, int count, SortedColumn *sorted) {
    uint32_t in_all = UINT32_MAX, in_any = 0;
    int present = 0;
    for (int i = 0; i < count; i++) {
        if (isnan(cells[i]))
            continue;
        const uint32_t key = key_in_order_of(cells[i]);
        sorted->order[present++] = (uint64_t)key << 32 | (uint32_t)i;
        in_all &= key;
        in_any |= key;
    }
    sorted->present = present;
    for (int shift = 32; shift < 64; shift += 8) {
        if (((in_all ^ in_any) >> (shift - 32) & 255) == 0)
            continue;
        uint64_t *from = sorted->order, *to = sorted->spare;
        int starts[257] = {0};
        for (int i = 0; i < present; i++)
            starts[(from[i] >> shift & 255) + 1]++;
        for (int byte = 0; byte < 256; byte++)
            starts[byte + 1] += starts[byte];
        for (int i = 0; i < present; i++)
            to[starts[from[i] >> shift & 255]++] = from[i];
        sorted->order = to;
        sorted->spare = from;
    }
}

static int place_at(const SortedColumn *sorted, int position) {
    return (int)(uint32_t)sorted->order[position];
}

// How far a cell may have moved by being stored as float32 or with six digits. Far from 0, as with
// dates, that would swallow real differences, so it is also at most a thousandth of a deviation.
static double rounding_at(const SampledColumn *column, double cell) {
    const NumberScale *scale = &column->source->number;
    const double size = fabs(number_of_cell(scale, cell)) / scale->scale,
                 deviation = balance_deviation(column->balance->of);
    return deviation > 0 ? fmin(1e-5 * size, 1e-3 * deviation) + 0x1p-22 * fabs(cell)
                         : 0x1p-23 * size;
}

// A value that repeats takes in those that differ from it only by rounding.
static void find_ties(const SampledColumn *column, SortedColumn *sorted) {
    const PrioritySample *train = &column->sample->train, *test = &column->sample->test;
    const float *cells = column->cells;
    double totals[SERIES_COUNT] = {0}, squares[SERIES_COUNT] = {0};
    sorted->tie_count = 0;
    for (int at = 0; at < sorted->present;) {
        const float value = cells[place_at(sorted, at)];
        const bool repeats = at + 1 < sorted->present && cells[place_at(sorted, at + 1)] == value;
        const double last = value + (repeats ? rounding_at(column, value) : 0);
        double shares[SERIES_COUNT] = {0};
        for (; at < sorted->present && cells[place_at(sorted, at)] <= last; at++) {
            const int place = place_at(sorted, at);
            const bool is_test = place >= train->count;
            const double weights[] = {is_test ? 0 : train->plain[place],
                                      is_test ? 0 : train->weighted[place],
                                      is_test ? test->plain[place - train->count] : 0};
            for (Series series = 0; series < SERIES_COUNT; series++) {
                shares[series] += weights[series];
                squares[series] += square(weights[series]);
            }
        }
        Tie *tie = &sorted->ties[sorted->tie_count++];
        *tie = (Tie){.value = value, .end = at};
        for (Series series = 0; series < SERIES_COUNT; series++)
            totals[series] += tie->shares[series] = (float)shares[series];
    }
    memcpy(sorted->shares, totals, sizeof totals);
    const double effects[] = {train->design_effect, train->weighted_design_effect,
                              test->design_effect};
    for (Series series = 0; series < SERIES_COUNT; series++)
        sorted->squares[series] = squares[series] * effects[series];
}

// 1/n + 1/m, for the effective numbers of cells that are present in this series and in the test
// table.
static double noise_of(const SortedColumn *sorted, Series series) {
    return sorted->squares[series] / square(sorted->shares[series]) +
           sorted->squares[SERIES_TEST] / square(sorted->shares[SERIES_TEST]);
}

static bool has_cells(const SortedColumn *sorted, Series series) {
    return sorted->shares[series] > 0 && sorted->shares[SERIES_TEST] > 0;
}

// Its chance is the bound of Dvoretzky, Kiefer and Wolfowitz.
static Gap kolmogorov_smirnov(const SortedColumn *sorted, Series series, double alpha) {
    if (!has_cells(sorted, series))
        return (Gap){0};
    const double unit = 1 / sorted->shares[series], test_unit = 1 / sorted->shares[SERIES_TEST];
    double gap = 0, largest = 0;
    for (const Tie *tie = sorted->ties; tie < sorted->ties + sorted->tie_count; tie++) {
        gap += unit * tie->shares[series] - test_unit * tie->shares[SERIES_TEST];
        largest = fabs(gap) > largest ? fabs(gap) : largest;
    }
    return (Gap){largest, sqrt(log(2 / alpha) / 2 * noise_of(sorted, series))};
}

// The larger size of the two, which is as far beyond its chance as the further of them.
static Gap distance_of(const SampledColumn *column, const SortedColumn *sorted, Series series) {
    const PairSample *sample = column->sample;
    const Gap values = kolmogorov_smirnov(sorted, series, column->alpha);
    if (sorted->present == pair_rows(sample))
        return values;
    const double rows =
        series == SERIES_TRAIN ? sample->train.effective_plain : sample->train.effective_weighted;
    const double rate = clip((sorted->shares[series] + sorted->shares[SERIES_TEST]) / 2, 0, 1);
    const double variance = rate * (1 - rate) * (1 / rows + 1 / sample->test.effective_plain);
    const Gap missing = {fabs(sorted->shares[series] - sorted->shares[SERIES_TEST]),
                         sqrt(-2 * log(column->alpha) * variance)};
    const double size = fmax(values.size, missing.size);
    return (Gap){size, size - fmax(values.size - values.chance, missing.size - missing.chance)};
}

typedef struct {
    double variance, kurtosis;
} Shape;

static Shape shape_of(const SortedColumn *sorted, Series series) {
    const Tie *end = sorted->ties + sorted->tie_count;
    double mean = 0, second = 0, fourth = 0;
    for (const Tie *tie = sorted->ties; tie < end; tie++)
        mean += (double)tie->shares[series] * tie->value;
    mean /= sorted->shares[series];
    for (const Tie *tie = sorted->ties; tie < end; tie++) {
        second += tie->shares[series] * square(tie->value - mean);
        fourth += tie->shares[series] * square(square(tie->value - mean));
    }
    return (Shape){second / sorted->shares[series],
                   fourth * sorted->shares[series] / square(second)};
}

// The logarithm of a deviation has the variance (kurtosis − 1) / 4n, so heavy tails excuse more.
static Gap spread_gap(const SortedColumn *sorted, Series series, Shape test, double alpha) {
    const Shape own = shape_of(sorted, series);
    if (sorted->tie_count <= 2 || !(own.variance > 0 && test.variance > 0))
        return (Gap){0};
    const double variance =
        fmax(fmax(own.kurtosis, test.kurtosis) - 1, 0) / 4 * noise_of(sorted, series);
    return (Gap){fabs(log(test.variance / own.variance)) / 2, sqrt(-2 * log(alpha) * variance)};
}

// Quartiles of both tables together.
static CoarseBins coarse_bins(const SampledColumn *column, const SortedColumn *sorted) {
    CoarseBins bins = {.mapper = bins_without_edges(false, COARSE_MISSING)};
    const double unit =
        QUANTILE_BINS / (sorted->shares[SERIES_TRAIN] + sorted->shares[SERIES_TEST] + 1e-30);
    double below = 0;
    for (int t = 0, last = 0; t < sorted->tie_count; t++) {
        const Tie *tie = &sorted->ties[t];
        const double share = tie->shares[SERIES_TRAIN] + tie->shares[SERIES_TEST];
        const int quantile = (int)clip(unit * (below + share / 2), 0, QUANTILE_BINS - 1);
        if (t > 0 && quantile > last)
            bins_add_edge(&bins.mapper, column->cells[place_at(sorted, tie[-1].end - 1)]);
        bins.is_lower[bins.mapper.edge_count] = quantile < QUANTILE_BINS / 2;
        last = quantile;
        below += share;
    }
    return bins;
}

static bool is_in_training(const Tie *tie) {
    return tie->shares[SERIES_TRAIN] > 0;
}

// The step to which the training values were rounded, as for ages in whole years, if most test
// values were not; otherwise 0.
static double find_grid(const SortedColumn *sorted) {
    double smallest = INFINITY, previous = NAN;
    double on_grid = 0;
    int steps = 0, usual = 0;
    for (const Tie *tie = sorted->ties; tie < sorted->ties + sorted->tie_count; tie++) {
        if (!is_in_training(tie))
            continue;
        const double step = tie->value - previous;
        usual = step < 0.9 * smallest ? 1 : usual + (step < 1.1 * smallest);
        smallest = step < smallest ? step : smallest;
        previous = tie->value;
        steps++;
        on_grid += tie->shares[SERIES_TEST];
    }
    const bool is_regular = steps >= MIN_VALUES_FOR_GRID && 2 * usual >= steps;
    return is_regular && on_grid < sorted->shares[SERIES_TEST] / 2 ? smallest : 0;
}

// The share of the test rows among ties [first, end) that lie strictly between two cells. They are
// marked, and counted in `by`, if so many are beyond chance.
static double take_run(const SampledColumn *column, const SortedColumn *sorted, int first, int end,
                       const double between[2], double alpha_share, double *by) {
    const Tie *ties = sorted->ties;
    while (first < end && ties[first].value <= between[0])
        first++;
    while (first < end && ties[end - 1].value >= between[1])
        end--;
    double share = 0;
    for (int t = first; t < end; t++)
        share += ties[t].shares[SERIES_TEST];
    if (first < end && is_significant_run(column, share, alpha_share)) {
        *by += share;
        for (int at = first > 0 ? ties[first - 1].end : 0; at < ties[end - 1].end; at++)
            column->is_unsupported[place_at(sorted, at)] = true;
    }
    return share;
}

// Runs of test values with no training value among them: beyond the ends, and in holes. A training
// value also covers those that would round to it, and those within a hundredth of a deviation.
static void find_runs(const SampledColumn *column, const SortedColumn *sorted, Unsupported *found) {
    const Tie *ties = sorted->ties;
    found->rounding = 0.501 * find_grid(sorted);
    const double low = column->balance->train_min, high = column->balance->train_max;
    const double margin =
        fmax(fmax(found->rounding, 0.01 * sqrt(column->balance->of->train.cell_variance)),
             fmax(rounding_at(column, low), rounding_at(column, high)));
    const double ends[][2] = {{-INFINITY, low - margin}, {high + margin, INFINITY}};
    for (int i = 0; i < LENGTH_OF(ends); i++)
        found->outside +=
            take_run(column, sorted, 0, sorted->tie_count, ends[i], 1, &found->by[SIGN_RANGE]);
    for (int t = 0, previous = -1; t < sorted->tie_count; t++) {
        if (!is_in_training(&ties[t]))
            continue;
        if (previous >= 0 && ties[t].value - ties[previous].value > 2 * margin) {
            const double hole[] = {ties[previous].value + margin, ties[t].value - margin};
            take_run(column, sorted, previous + 1, t, hole, HOLE_ALPHA_SHARE,
                     &found->by[SIGN_HOLE]);
        }
        previous = t;
    }
}

// Test cells that are missing where no training cell is, or present where none is.
static void find_missing(const SampledColumn *column, const SortedColumn *sorted, bool is_missing,
                         Unsupported *found) {
    const PairSample *sample = column->sample;
    const double present = sorted->shares[SERIES_TEST],
                 share = clip(is_missing ? 1 - present : present, 0, 1);
    found->outside += share;
    if (!is_significant_run(column, share, 1))
        return;
    found->by[SIGN_MISSING] = share;
    for (int i = sample->train.count; i < pair_rows(sample); i++)
        column->is_unsupported[i] |= (isnan(column->cells[i]) != 0) == is_missing;
}

ColumnDistance numbers_compare(const SampledColumn *column, SortedColumn *scratch,
                               CoarseBins *bins) {
    SortedColumn *sorted = scratch;
    sort_cells(column->cells, pair_rows(column->sample), sorted);
    find_ties(column, sorted);
    *bins = coarse_bins(column, sorted);
    const Shape test = shape_of(sorted, SERIES_TEST);
    ColumnDistance found = {.distance = {distance_of(column, sorted, SERIES_TRAIN),
                                         distance_of(column, sorted, SERIES_CORRECTED)},
                            .spread = {spread_gap(sorted, SERIES_TRAIN, test, column->alpha),
                                       spread_gap(sorted, SERIES_CORRECTED, test, column->alpha)}};
    const bool is_empty = isnan(column->balance->of->train.mean);
    const Balance *missing = column->balance->missing;
    if (missing && missing->train.variance == 0)
        find_missing(column, sorted, !is_empty, &found.unsupported);
    if (!is_empty)
        find_runs(column, sorted, &found.unsupported);
    return found;
}
