// Lays a grid's bins out along axes in the columns' own units, for a heat map.
#include "report/term_sections.h"

#include "report/bins.h"
#include "report/page.h"

#include <stdlib.h>
#include <string.h>

// A number's missing cells are a strip at the low end of its axis, with a gap after it.
enum { STRIP_PIXELS = 10, GAP_PIXELS = 4, NUMBER_PIXELS = 128, TICK_ROOM = 30 };

typedef struct {
    HeatAxis axis;
    int bins[MAX_HEAT_PIXELS]; // of each pixel, or -1
    double shown_share;        // of the rows
    char texts[MAX_HEAT_LABELS][2 * sizeof(ShortText) + 4];
} Layout;

static void add_label(Layout *layout, double pixel, const char *text) {
    layout->axis.places[layout->axis.label_count] = 100 * pixel / layout->axis.pixels;
    layout->axis.labels[layout->axis.label_count++] = text;
}

static bool is_named_level(const MapAxis *axis, int bin) {
    return axis->mapper.is_category && bin < axis->mapper.edge_count;
}

static const char *level_of_bin(const MapAxis *axis, int bin) {
    return level_of_code(axis->source, (int)axis->mapper.edges[bin]);
}

static int commonest_first(const void *left, const void *right, void *context) {
    const int64_t *rows = ((const MapAxis *)context)->rows;
    const int a = *(const int *)left, b = *(const int *)right;
    return rows[a] != rows[b] ? (rows[a] < rows[b] ? 1 : -1) : a - b;
}

static int in_reading_order(const void *left, const void *right, void *axis) {
    const int a = *(const int *)left, b = *(const int *)right;
    return is_named_level(axis, a) && is_named_level(axis, b)
               ? strverscmp(level_of_bin(axis, a), level_of_bin(axis, b))
               : a - b;
}

static const char *bin_name(const MapAxis *axis, int bin, char *text, size_t size) {
    if (bin == axis->mapper.missing_bin)
        return "(missing)";
    if (axis->mapper.is_category)
        return is_named_level(axis, bin) ? level_of_bin(axis, bin) : "(other)";
    ShortText least, most;
    const bool is_range = axis->least[bin] < axis->most[bin];
    snprintf(text, size, "%s%s%s", cell_name(axis->source, axis->least[bin], &least),
             is_range ? " to " : "",
             is_range ? cell_name(axis->source, axis->most[bin], &most) : "");
    return text;
}

static void lay_out_levels(const MapAxis *axis, bool is_upright, Layout *layout) {
    int bins[MAP_BINS], count = 0;
    for (int bin = 0; bin < MAP_BINS; bin++)
        if (axis->rows[bin] > 0)
            bins[count++] = bin;
    qsort_r(bins, count, sizeof *bins, commonest_first, (void *)axis);
    count = (int)min_i64(count, MAX_HEAT_LABELS);
    qsort_r(bins, count, sizeof *bins, in_reading_order, (void *)axis);
    layout->axis.pixels = count;
    layout->axis.has_levels = true;
    for (int k = 0; k < count; k++) {
        // Names are read downwards, and numbers rise.
        const int bin = bins[is_upright && axis->mapper.is_category ? count - 1 - k : k];
        layout->bins[k] = bin;
        add_label(layout, k + 0.5, bin_name(axis, bin, layout->texts[k], sizeof layout->texts[k]));
        layout->axis.is_turned |= !is_upright && strlen(layout->axis.labels[k]) > 2;
    }
}

static int bin_at_share(const MapAxis *axis, double share) {
    double total = 0, below = 0;
    for (int bin = 0; bin < axis->mapper.missing_bin; bin++)
        total += (double)axis->rows[bin];
    int bin = 0;
    while (bin < axis->mapper.edge_count && (below += (double)axis->rows[bin]) < share * total)
        bin++;
    return bin;
}

// As for a histogram, far-out values are left off. A bin of one value is drawn around that value.
static Axis number_range(const MapAxis *axis) {
    const NumberScale *scale = &axis->source->number;
    const float *edges = axis->mapper.edges;
    const int first = bin_at_share(axis, 0.001), last = bin_at_share(axis, 0.999);
    double low = axis->most[first], high = axis->least[last];
    if (low == axis->least[first] && first < axis->mapper.edge_count)
        low -= edges[first] - low;
    if (high == axis->most[last] && last > 0)
        high += high - edges[last - 1];
    // An outer bin may reach far beyond most of its rows.
    const double margin = 0.03 * (high - low);
    low = fmin(low, fmax(low - margin, axis->least[first]));
    high = fmax(high, fmin(high + margin, axis->most[last]));
    for (int one_in = 10; one_in < 1000; one_in *= 4) {
        const double from = axis->most[bin_at_share(axis, 1.0 / one_in)],
                     to = axis->least[bin_at_share(axis, 1 - 1.0 / one_in)];
        if (to > from) {
            low = fmax(low, from - 1.5 * (to - from));
            high = fmin(high, to + 1.5 * (to - from));
            break;
        }
    }
    Axis range = {axis->source->type == COLUMN_TIME ? AXIS_TIME : AXIS_NUMBER,
                  number_of_cell(scale, clip(low, scale->low, scale->high)),
                  number_of_cell(scale, clip(high, scale->low, scale->high)), NULL};
    if (!(range.high > range.low))
        axis_pad(&range);
    return range;
}

static void lay_out_number(const MapAxis *axis, bool is_upright, Layout *layout) {
    const int missing = axis->mapper.missing_bin,
              start = axis->rows[missing] > 0 ? STRIP_PIXELS + GAP_PIXELS : 0;
    const Axis range = number_range(axis);
    layout->axis.pixels = start + NUMBER_PIXELS;
    for (int k = 0; k < start; k++)
        layout->bins[k] = k < STRIP_PIXELS ? missing : -1;
    for (int k = 0; k < NUMBER_PIXELS; k++) {
        const double value = range.low + (k + 0.5) / NUMBER_PIXELS * (range.high - range.low);
        layout->bins[start + k] =
            bin_of(&axis->mapper, cell_of_number(&axis->source->number, value));
    }
    if (start > 0)
        add_label(layout, STRIP_PIXELS / 2.0, "(missing)");
    layout->axis.is_turned = !is_upright && axis_ticks(&range, TICK_ROOM).count < 3;
    const bool are_stacked = is_upright || layout->axis.is_turned;
    const Ticks ticks = axis_ticks(&range, are_stacked ? 4 * TICK_ROOM : TICK_ROOM);
    // A label must clear that of the strip.
    const double clear =
        start > 0 && !are_stacked ? 50.0 * (ticks.longest_label + 4) / TICK_ROOM : 0;
    for (int k = 0; k < ticks.count; k++) {
        const double place = axis_place(&range, ticks.values[k]);
        snprintf(layout->texts[k], sizeof layout->texts[k], "%s", ticks.labels[k].text);
        if (place >= clear)
            add_label(layout, start + place / 100 * NUMBER_PIXELS, layout->texts[k]);
    }
}

// The number of its bins that have rows if each gets a label, or else 0.
static int labelled_bins(const MapAxis *axis) {
    int count = 0;
    for (int bin = 0; bin < MAP_BINS; bin++)
        count += axis->rows[bin] > 0;
    return axis->mapper.is_category || count <= MAX_SHOWN_LEVELS ? count : 0;
}

static void lay_out(const MapAxis *axis, bool is_upright, Layout *layout) {
    layout->axis = (HeatAxis){.title = axis->source->name};
    (labelled_bins(axis) > 0 ? lay_out_levels : lay_out_number)(axis, is_upright, layout);
    bool is_shown[MAP_BINS] = {0};
    int low = MAP_BINS, high = -1;
    for (const int *bin = layout->bins; bin < layout->bins + layout->axis.pixels; bin++) {
        if (*bin >= 0)
            is_shown[*bin] = true;
        if (*bin >= 0 && *bin < axis->mapper.missing_bin && !layout->axis.has_levels) {
            low = (int)min_i64(low, *bin);
            high = (int)max_i64(high, *bin);
        }
    }
    double shown = 0, total = 0;
    for (int bin = 0; bin < MAP_BINS; bin++) {
        total += (double)axis->rows[bin];
        shown += is_shown[bin] || (bin >= low && bin <= high) ? (double)axis->rows[bin] : 0;
    }
    layout->shown_share = shown / total;
}

// A round factor that few cells pass.
static double colour_limit(const GridMap *map) {
    static const double limits[] = {1.02, 1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10, 20, 50, 100};
    double largest = 0;
    for (int i = 0; i < MAP_BINS; i++)
        for (int j = 0; j < MAP_BINS; j++)
            largest = fmax(largest, fabsf(map->values[i][j]));
    int k = 0;
    while (k < LENGTH_OF(limits) - 1 && log(limits[k]) < fmin(largest, 2.5 * map->deviation))
        k++;
    return limits[k];
}

static void draw_map(FILE *out, const GridMap *map) {
    // Names and dates are easier to read down the side.
    const int names[] = {labelled_bins(&map->axes[0]), labelled_bins(&map->axes[1])};
    const int up =
        names[0] != names[1] ? names[0] < names[1] : map->axes[0].source->type != COLUMN_TIME;
    Layout x, y;
    lay_out(&map->axes[1 - up], false, &x);
    lay_out(&map->axes[up], true, &y);
    float logarithms[MAX_HEAT_PIXELS * MAX_HEAT_PIXELS];
    for (int row = 0; row < y.axis.pixels; row++) {
        for (int k = 0; k < x.axis.pixels; k++) {
            const int i = x.bins[k], j = y.bins[row];
            logarithms[row * x.axis.pixels + k] = i < 0 || j < 0 ? NAN
                                                  : up == 1      ? map->values[i][j]
                                                                 : map->values[j][i];
        }
    }
    const HeatMap heat = {"Factor on the weight, by both columns",
                          "Factor on the weight",
                          &x.axis,
                          &y.axis,
                          logarithms,
                          colour_limit(map)};
    fprintf(out, "<figure%s><figcaption><bdi>%s</bdi> × <bdi>%s</bdi></figcaption>",
            heat_map_is_wide(&heat) ? " class=\"wide\"" : "",
            html_name(map->axes[0].source->name).text, html_name(map->axes[1].source->name).text);
    plot_heat_map(out, &heat);
    for (int a = 0; a < 2; a++) {
        const Layout *layout = a ? &y : &x;
        if (layout->shown_share < 0.995)
            fprintf(out, "<p class=\"aside\">Off the axis of <bdi>%s</bdi>: %s of the rows.</p>",
                    html_name(layout->axis.title).text, text_percent(1 - layout->shown_share).text);
    }
    figure_end(out);
}

void section_grids(FILE *out, const GridMaps *maps) {
    if (maps->count == 0)
        return;
    section_begin(out, "The strongest grids",
                  "Each map shows the factor by which the grids on two columns multiply a row’s "
                  "weight, beside what the other terms do. Orange cells gain weight, blue ones "
                  "lose it, and white ones have no rows.");
    for (int m = 0; m < maps->count; m++)
        draw_map(out, &maps->of[m]);
    section_end(out);
}
