#include "judge/figures/shown_bins.h"

#include "base/order.h"
#include "base/top_items.h"

// Of a step. A round value on an edge stays in the upper bin, whichever way float32 moved it.
static const double EDGE_MARGIN = 1e-3;

double cell_precision(const NumberScale *scale, double cell) {
    const double value = number_of_cell(scale, cell);
    return fabs(number_of_cell(scale, cell * (1 + 0x1p-22)) - value) + 0x1p-50 * fabs(value);
}

ShownBins bins_of_category(const SourceColumn *source, const double *train, const double *test) {
    TopItems top = {.max = MAX_SHOWN_LEVELS};
    for (int level = 0; level < known_levels(source); level++)
        if (train[level] + test[level] > 0)
            top_items_offer(&top, level,
                            fabs(train[level] - test[level]) + (train[level] + test[level]) / 4);
    return (ShownBins){source, top.count,
                       .mapper = bins_of_levels(top.items, top.count, BIN_MISSING)};
}

static ShownBins cut_intervals(const SourceColumn *source, int count, double low, double step) {
    ShownBins bins = {source, count, low, step, bins_without_edges(false, BIN_MISSING)};
    for (int k = 0; k <= count; k++)
        bins_add_edge(&bins.mapper,
                      cell_of_number(&source->number, low + (k - EDGE_MARGIN) * step));
    return bins;
}

ShownBins bins_halve(ShownBins bins) {
    return bins.count > MAX_SHOWN_BINS / 2
               ? cut_intervals(bins.source, (bins.count + 1) / 2, bins.low, 2 * bins.step)
               : bins;
}

// The central 80% and one and a half times that on each side, which holds all of a normal sample.
static void include_bulk(const NumberScale *scale, const double *sorted, int count,
                         double range[2]) {
    const int last = count - 1;
    int tail = last / 10;
    while (tail > 0 && sorted[tail] == sorted[last - tail])
        tail /= 4;
    const double whisker = 1.5 * (sorted[last - tail] - sorted[tail]);
    range[0] = fmin(range[0], fmax(sorted[0], sorted[tail] - whisker));
    range[1] = fmax(range[1], fmin(sorted[last], sorted[last - tail] + whisker));
    for (int end = 0; end < 2; end++)
        range[end] = clip(range[end], scale->low, scale->high);
}

static double least_gap(const double *sorted, int count) {
    double gap = INFINITY;
    for (int i = 1; i < count; i++)
        gap = sorted[i] > sorted[i - 1] ? fmin(gap, sorted[i] - sorted[i - 1]) : gap;
    return gap;
}

// The round unit of which every value is a multiple, such as 1, 0.02 or a day, or else 0.
static double find_grain(const SourceColumn *source, const double *cells, int count, double gap) {
    const NumberScale *scale = &source->number;
    const double grain = round_step(source->type == COLUMN_TIME, 0.9 * scale->scale * gap);
    for (int i = 0; i < count; i++)
        if (cells[i] >= scale->low && cells[i] <= scale->high &&
            !(fabs(remainder(number_of_cell(scale, cells[i]), grain)) <=
              cell_precision(scale, cells[i])))
            return 0;
    return grain;
}

ShownBins bins_of_number(const SourceColumn *source, double *cells, const int counts[2]) {
    const NumberScale *scale = &source->number;
    const int count = counts[0] + counts[1];
    double range[] = {INFINITY, -INFINITY}, gap = INFINITY;
    for (int t = 0; t < 2; t++) {
        double *sorted = cells + (int64_t)t * counts[0];
        sort_values(sorted, counts[t]);
        gap = fmin(gap, least_gap(sorted, counts[t]));
        if (counts[t] > 0)
            include_bulk(scale, sorted, counts[t], range);
    }
    sort_values(cells, count);
    BinMapper values = bins_without_edges(true, BIN_MISSING);
    for (int i = 0; i < count; i++)
        bins_add_edge(&values, cells[i]);
    if (values.edge_count <= MAX_SHOWN_LEVELS)
        return (ShownBins){source, values.edge_count, .mapper = values};

    const double low = number_of_cell(scale, range[0]), high = number_of_cell(scale, range[1]);
    // The edges must differ as cells, and as labels.
    const double finest =
        fmax(cell_precision(scale, fmax(-range[0], range[1])), 1e-13 * fabs(high));
    const double grain = find_grain(source, cells, count, gap);
    double step = round_step(source->type == COLUMN_TIME,
                             fmax((high - low) / (MAX_SHOWN_BINS - 2), fmax(finest, 1e-300)));
    // Bins that hold unequal numbers of possible values would make a comb.
    if (grain > 0)
        step = grain * ceil(step / grain * (1 - 1e-9));
    const double start = floor(low / step + EDGE_MARGIN) * step - grain / 2;
    const double needed = floor((high - start) / step + EDGE_MARGIN) + 1;
    return cut_intervals(source, (int)clip(needed, 1, MAX_SHOWN_BINS), start, step);
}
