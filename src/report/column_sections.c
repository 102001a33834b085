#include "report/column_sections.h"

#include "base/top_items.h"
#include "judge/column_checks.h"
#include "report/bins.h"
#include "text/unicode.h"

#include <math.h>
#include <string.h>

// A column that is constant in each table has a shift of 100, which would flatten the others.
static const double longest_shift_axis = 3;

static void put_left_out(FILE *out, int shown, int count, const char *which) {
    if (shown < count)
        fprintf(out, "<p class=\"aside\">The %d of %s columns %s.</p>", shown,
                text_count(count).text, which);
}

static double shift_left(const ColumnShifts *columns, const ColumnShift *column) {
    return column->judged_after.counted - shift_limit(columns);
}

static double distance_left(const ColumnShifts *columns, const ColumnShift *column) {
    (void)columns;
    return column->distance.after.size - distance_limit(column->distance.after);
}

// A column that is left over its limit is shown, however far down the list it is.
static TopItems choose_shifted(const ColumnShifts *columns,
                               double (*excess)(const ColumnShifts *, const ColumnShift *)) {
    TopItems left = {.max = MAX_TOP_ITEMS / 4}, chosen = {.max = MAX_TOP_ITEMS};
    for (int i = 0; i < columns->count; i++)
        if (excess(columns, &columns->of[i]) > 0)
            top_items_offer(&left, i, excess(columns, &columns->of[i]));
    int room = MAX_TOP_ITEMS - left.count;
    for (int i = 0; i < columns->count; i++) {
        bool is_left = false;
        for (int k = 0; k < left.count; k++)
            is_left |= left.items[k] == i;
        if (is_left || room-- > 0)
            chosen.items[chosen.count++] = i;
    }
    return chosen;
}

static DotRow distance_row(const char *name, Gaps distance, bool is_weighted) {
    return (DotRow){.name = name,
                    .values = {distance.before.size, is_weighted ? distance.after.size : NAN,
                               distance_limit(distance.after)}};
}

static void plot_distances(FILE *out, const char *title, const DotRow *rows, int count,
                           bool is_weighted) {
    figure_begin(out, title);
    plot_dots(out, &(DotPlot){.description = title,
                              .x = axis_empty(AXIS_NUMBER, "Distance"),
                              .names = {{is_weighted ? "before" : "distance",
                                         is_weighted ? "after" : NULL, "limit"}},
                              .count = count,
                              .rows = rows,
                              .rule = NAN});
}

void section_distances(FILE *out, const ColumnShifts *columns) {
    const bool is_weighted = columns->is_weighted;
    const TopItems chosen = choose_shifted(columns, distance_left);
    DotRow rows[MAX_TOP_ITEMS];
    for (int i = 0; i < chosen.count; i++) {
        const ColumnShift *column = &columns->of[chosen.items[i]];
        rows[i] = distance_row(column->source->name, column->distance, is_weighted);
    }
    section_begin(
        out, "Whole distributions",
        "A distance is the largest share of rows by which the tables differ: below any value "
        "of a number, or in any set of levels. For columns together, it is what their own "
        "shifts do not explain. %s left of its limit passes.",
        is_weighted ? "A dot" : "A circle");
    plot_distances(out, "Single columns", rows, chosen.count, is_weighted);
    put_left_out(out, chosen.count, columns->count, "that are furthest apart");
    figure_end(out);
    const Interactions *pairs = &columns->interactions;
    char names[MAX_INTERACTIONS][MAX_INTERACTING * (sizeof(Excerpt) + 4)];
    for (int i = 0; i < pairs->count; i++) {
        char *end = names[i];
        for (int k = 0; k < pairs->of[i].count; k++)
            end += sprintf(end, "%s%s", k > 0 ? " × " : "",
                           excerpt_of(span_of(pairs->of[i].columns[k]->name)).text);
        rows[i] = distance_row(names[i], pairs->of[i].distance, is_weighted);
    }
    if (pairs->count > 0) {
        plot_distances(out, "Columns together", rows, pairs->count, is_weighted);
        figure_end(out);
    }
    section_end(out);
}

void section_shifts(FILE *out, const ColumnShifts *columns) {
    const bool is_weighted = columns->is_weighted;
    const double limit = shift_limit(columns);
    const TopItems chosen = choose_shifted(columns, shift_left);
    DotRow rows[MAX_TOP_ITEMS];
    Axis axis = {AXIS_NUMBER, 0, limit, "Shift, in deviations"};
    for (int i = 0; i < chosen.count; i++) {
        const ColumnShift *column = &columns->of[chosen.items[i]];
        rows[i] = (DotRow){.name = column->source->name,
                           .values = {column->shift, is_weighted ? column->weighted_shift : NAN}};
        axis_include(&axis, fmax(rows[i].values[SERIES_TRAIN], rows[i].values[SERIES_CORRECTED]));
    }
    const double max = fmax(longest_shift_axis, 2 * limit);
    const bool is_cut = axis.high > max;
    axis_pad(&axis);
    axis.high = is_cut ? max : axis.high;
    section_begin(out, is_weighted ? "Balance by column" : "Shift by column",
                  "Each mark is the gap between the tables in a column’s mean, a level’s share or "
                  "its missing rate, whichever is largest; left of the dashed line at %.2f, the "
                  "column is balanced. A gap in a rare level or a sparse column counts for less.",
                  limit);
    figure_begin(out, NULL);
    const SeriesNames names = {{is_weighted ? "before" : "shift", is_weighted ? "after" : NULL}};
    plot_dots(out, &(DotPlot){"Shift by column", axis, names, chosen.count, rows, limit, true});
    put_left_out(out, chosen.count, columns->count,
                 is_weighted ? "that were most shifted, or are least balanced"
                             : "that are most shifted");
    if (is_cut)
        fprintf(out, "<p class=\"aside\">Shifts beyond %g are drawn at the edge.</p>", max);
    figure_end(out);
    section_end(out);
}

void section_missing_rates(FILE *out, const void *list, int count,
                           DotRow (*rates_at)(const void *list, int column), SeriesNames names) {
    TopItems chosen = {.max = MAX_TOP_ITEMS};
    int incomplete = 0;
    for (int i = 0; i < count; i++) {
        const DotRow row = rates_at(list, i);
        const double train = row.values[SERIES_TRAIN], test = row.values[SERIES_TEST];
        const double after = row.values[SERIES_CORRECTED];
        if (!(fmax(fmax(train, test), after) > 1e-9))
            continue;
        incomplete++;
        top_items_offer(&chosen, i, fmax(fabs(test - train), fabs(test - after)));
    }
    if (incomplete == 0)
        return;
    DotRow rows[MAX_TOP_ITEMS];
    for (int i = 0; i < chosen.count; i++)
        rows[i] = rates_at(list, chosen.items[i]);
    section_begin(out, "Missing cells",
                  "Each mark is the share of a column’s cells that are missing; %s",
                  names.of[SERIES_CORRECTED]
                      ? "the correction works where the dot sits on the cross."
                      : "a gap between circle and cross is a shift in what gets recorded.");
    figure_begin(out, NULL);
    plot_dots(out, &(DotPlot){"Missing rates by column", axis_empty(AXIS_PERCENT, "Missing cells"),
                              names, chosen.count, rows, NAN, true});
    put_left_out(out, chosen.count, incomplete, "with missing cells whose rates differ most");
    figure_end(out);
    section_end(out);
}

static SeriesNames series_names(const ColumnShifts *columns, const char *corrected) {
    return (SeriesNames){{columns->train_name, corrected,
                          columns->is_test_weighted ? "weighted treated" : columns->test_name}};
}

static DotRow rates_of_column(const void *list, int column) {
    const ColumnShifts *columns = list;
    const Balance *rates = columns->of[column].balance.missing;
    if (!rates)
        return (DotRow){0};
    return (DotRow){.name = columns->of[column].source->name,
                    .values = {rates->train.mean, columns->is_weighted ? rates->weighted.mean : NAN,
                               rates->test.mean}};
}

void section_missing(FILE *out, const ColumnShifts *columns, const char *corrected) {
    section_missing_rates(out, columns, columns->count, rates_of_column,
                          series_names(columns, corrected));
}

static double largest_share(const Distribution *distribution, int bin) {
    double largest = 0;
    for (Series series = 0; series < SERIES_COUNT; series++)
        largest = fmax(largest, distribution->shares[series][bin]);
    return largest;
}

static void draw_levels(FILE *out, const Distribution *distribution, SeriesNames names) {
    double shares[SERIES_COUNT][BIN_SLOTS];
    for (Series series = 0; series < SERIES_COUNT; series++)
        for (int bin = 0; bin < BIN_SLOTS; bin++)
            shares[series][bin] =
                largest_share(distribution, bin) > 0 ? distribution->shares[series][bin] : NAN;
    plot_bins(out, &(BinnedPlot){.bins = &distribution->bins,
                                 .description = "Share of rows by value",
                                 .axis = axis_empty(AXIS_PERCENT, NULL),
                                 .names = names,
                                 .values = {shares[0], shares[1], shares[2]},
                                 .rule = NAN});
}

static void put_shares(FILE *out, const char *title, const Distribution *distribution,
                       SeriesNames names, int bin) {
    // The sample that chose the bins misses a few rows of any column.
    if (largest_share(distribution, bin) <= (bin == BIN_OTHER ? 0.005 : 0))
        return;
    fprintf(out, "<p class=\"aside\">%s:", title);
    for (Series series = 0; series < SERIES_COUNT; series++)
        if (names.of[series])
            fprintf(out, "%s %s %s", series > 0 ? "," : "", names.of[series],
                    text_percent(distribution->shares[series][bin]).text);
    fputs("</p>", out);
}

static void draw_intervals(FILE *out, const Distribution *distribution, SeriesNames names) {
    const ShownBins *bins = &distribution->bins;
    Histogram histogram = {"Share of rows by value", NULL, bins_axis(bins), bins->count, names,
                           .has_legend = true};
    for (Series series = 0; series < SERIES_COUNT; series++)
        histogram.shares[series] = distribution->shares[series];
    plot_histogram(out, &histogram);
    // Masked rows are a sample, whose rate would differ a little from the one given above.
    if (!names.of[SERIES_CORRECTED] || strcmp(names.of[SERIES_CORRECTED], "masked") != 0)
        put_shares(out, "Missing", distribution, names, BIN_MISSING);
    put_shares(out, "Off the axis", distribution, names, BIN_OTHER);
}

void section_distributions(FILE *out, const ColumnShifts *columns,
                           const Distributions *distributions, const char *corrected) {
    if (distributions->shifted_count == 0)
        return;
    const SeriesNames names = series_names(columns, corrected);
    section_begin(out, "The most shifted columns",
                  "Each plot shows the share of rows at each value, in the column’s own units; %s "
                  "follows the %s rows.",
                  corrected ? "the correction works where the solid line or dot"
                            : "the tables are alike where the dashed line or circle",
                  names.of[SERIES_TEST]);
    for (int c = 0; c < distributions->shifted_count; c++) {
        const Distribution *distribution = &distributions->of[c];
        figure_begin(out, distribution->bins.source->name);
        if (bins_are_discrete(&distribution->bins))
            draw_levels(out, distribution, names);
        else
            draw_intervals(out, distribution, names);
        figure_end(out);
    }
    section_end(out);
}
