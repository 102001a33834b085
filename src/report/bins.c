#include "report/bins.h"

Axis bins_axis(const ShownBins *bins) {
    return (Axis){.kind = bins->source->type == COLUMN_TIME ? AXIS_TIME : AXIS_NUMBER,
                  .low = bins->low,
                  .high = bins->low + bins->count * bins->step};
}

const char *cell_name(const SourceColumn *source, float cell, ShortText *room) {
    if (source->type == COLUMN_TEXT)
        return level_of_code(source, (int)cell);
    const double value = number_of_cell(&source->number, cell);
    if (source->type == COLUMN_BOOLEAN)
        return value > 0.5 ? "true" : "false";
    const double precision = fmax(cell_precision(&source->number, cell), 1e-300);
    if (source->type == COLUMN_TIME) {
        const bool is_date = fabs(remainder(value, 86400)) <= precision;
        const double seconds = is_date ? value - remainder(value, 86400) : value;
        *room = axis_label(&(Axis){.kind = AXIS_TIME, .low = value, .high = value}, seconds,
                           is_date ? 86400 : 1);
    } else {
        const double unit = pow(10, ceil(log10(precision)));
        snprintf(room->text, sizeof room->text, "%.14g", round(value / unit) * unit + 0.0);
    }
    return room->text;
}

static const char *name_of(const ShownBins *bins, int bin, ShortText *room) {
    if (bin >= MAX_SHOWN_BINS)
        return bin == BIN_MISSING ? "(missing)" : "(other)";
    return cell_name(bins->source, bins->mapper.edges[bin], room);
}

bool plot_has_bin(const BinnedPlot *plot, int bin) {
    for (Series series = 0; series < SERIES_COUNT; series++)
        if (plot->names.of[series] && isfinite(plot->values[series][bin]))
            return true;
    return false;
}

static void plot_levels(FILE *out, const BinnedPlot *plot) {
    DotRow rows[MAX_SHOWN_LEVELS + 2];
    ShortText numbers[MAX_SHOWN_LEVELS + 2];
    int count = 0;
    for (int bin = 0; bin < BIN_SLOTS; bin++) {
        if (!plot_has_bin(plot, bin))
            continue;
        DotRow *row = &rows[count];
        row->name = name_of(plot->bins, bin, &numbers[count++]);
        for (Series series = 0; series < SERIES_COUNT; series++) {
            row->values[series] = plot->values[series][bin];
            row->spreads[series] = plot->spreads[series] ? plot->spreads[series][bin] : 0;
        }
    }
    plot_dots(out, &(DotPlot){plot->description, plot->axis, plot->names, count, rows,
                              .rule = plot->rule});
}

static void plot_intervals(FILE *out, const BinnedPlot *plot) {
    static const double no_spread[BIN_SLOTS] = {0};
    RangePlot ranges = {plot->description, plot->axis.title, bins_axis(plot->bins),
                        plot->bins->count, plot->names,      .rule = plot->rule};
    for (Series series = 0; series < SERIES_COUNT; series++) {
        ranges.means[series] = plot->values[series];
        ranges.spreads[series] = plot->spreads[series] ? plot->spreads[series] : no_spread;
    }
    plot_ranges(out, &ranges);
}

void plot_bins(FILE *out, const BinnedPlot *plot) {
    (bins_are_discrete(plot->bins) ? plot_levels : plot_intervals)(out, plot);
}
