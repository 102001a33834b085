#include "report/plots/plots.h"

#include "base/order.h"

#include <math.h>
#include <string.h>

// The style sheet gives a name this height.
enum { ROW_PIXELS = 26, LONGEST_ROW_NAME = 32, FOREST_ROOM = 26, MEASURED_ROWS = 128 };

// An interval far wider than the usual one is cut, or it would squeeze all the others.
static Axis fit_axis(const ForestPlot *plot) {
    double widths[MEASURED_ROWS];
    int count = 0;
    const ForestRow *const end = plot->rows + plot->count;
    for (const ForestRow *row = plot->rows; row < end && count < MEASURED_ROWS; row++)
        count += isfinite(widths[count] = row->high - row->low) && !row->is_summary;
    const double reach = count > 2 ? 3 * select_value(widths, count, count / 2) : INFINITY;
    Axis axis = axis_empty(plot->kind, NULL);
    axis_include(&axis, plot->rule);
    for (const ForestRow *row = plot->rows; row < end; row++) {
        axis_include(&axis, row->unweighted);
        axis_include(&axis, row->value);
        if (!isfinite(row->high - row->low))
            continue;
        axis_include(&axis, fmax(row->low, row->value - reach));
        axis_include(&axis, fmin(row->high, row->value + reach));
    }
    axis_pad(&axis);
    return axis;
}

static void draw_arrow(FILE *out, double x, double y) {
    fprintf(out, "<svg x=\"%.0f%%\" y=\"%.1f%%\"><path class=\"line s1\" d=\"%s\"/></svg>", x, y,
            x > 0 ? "M-6-4 0 0-6 4" : "M6-4 0 0 6 4");
}

static void draw_row(FILE *out, const Axis *axis, const ForestRow *row, double y) {
    draw_segment(out, "grid", (Point){0, y}, (Point){100, y});
    if (isfinite(row->high - row->low)) {
        draw_segment(out, "line s1", (Point){axis_place(axis, row->low), y},
                     (Point){axis_place(axis, row->high), y});
        if (row->low < axis->low)
            draw_arrow(out, 0, y);
        if (row->high > axis->high)
            draw_arrow(out, 100, y);
    }
    if (isfinite(row->unweighted))
        draw_mark(out, SERIES_TRAIN, (Point){axis_place(axis, row->unweighted), y});
    if (isfinite(row->value))
        draw_mark(out, SERIES_CORRECTED, (Point){axis_place(axis, row->value), y});
}

static void put_name(FILE *out, const ForestRow *row) {
    fprintf(out, "<div title=\"%s\"%s>", html_name(row->name).text,
            row->is_summary ? " class=\"all\"" : "");
    if (row->doubt)
        fprintf(out, "<i class=\"sign %s\" role=\"img\" aria-label=\"%s\">%s</i>", row->doubt,
                row->doubt, strcmp(row->doubt, "poor") == 0 ? "✕" : "!");
    fputs("<bdi>", out);
    html_put(out, row->name, LONGEST_ROW_NAME);
    fputs("</bdi></div>", out);
}

void plot_forest(FILE *out, const ForestPlot *plot) {
    const Axis axis = fit_axis(plot);
    draw_legend(out, (SeriesNames){{"unweighted", "estimate, with its 95% interval"}},
                LEGEND_MARKS);
    fputs("<div class=\"dots\"><div class=\"names\">", out);
    for (int i = 0; i < plot->count; i++)
        put_name(out, &plot->rows[i]);
    fprintf(out, "</div><div class=\"plot\"><svg height=\"%d\" role=\"img\" aria-label=\"%s\">",
            ROW_PIXELS * plot->count, plot->description);
    draw_x_axis(out, &axis, FOREST_ROOM, true);
    if (isfinite(plot->rule)) {
        const double x = axis_place(&axis, plot->rule);
        draw_segment(out, "rule dashed", (Point){x, 0}, (Point){x, 100});
    }
    for (int i = 0; i < plot->count; i++)
        draw_row(out, &axis, &plot->rows[i], (i + 0.5) * 100 / plot->count);
    fputs("</svg></div><div class=\"figures\">", out);
    for (const ForestRow *row = plot->rows; row < plot->rows + plot->count; row++)
        fprintf(out, "<div%s>%s</div>", row->is_summary ? " class=\"all\"" : "", row->figures);
    fputs("</div></div>\n", out);
}
