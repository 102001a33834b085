#include "report/plots/plots.h"

#include <math.h>

// The style sheet gives a name this height, which holds two lines.
enum { ROW_PIXELS = 26, LONGEST_ROW_NAME = 32, DOTS_ROOM = 26 };

static bool shows(const DotPlot *plot, const DotRow *row, Series series) {
    return plot->names.of[series] && isfinite(row->values[series]);
}

static Axis fit_axis(const DotPlot *plot) {
    Axis axis = plot->x;
    if (axis.low < axis.high)
        return axis;
    axis_include(&axis, 0);
    axis_include(&axis, plot->rule);
    for (const DotRow *row = plot->rows; row < plot->rows + plot->count; row++)
        for (Series series = 0; series < SERIES_COUNT; series++)
            for (int side = -1; side <= 1 && shows(plot, row, series); side += 2)
                axis_include(&axis, row->values[series] + side * row->spreads[series]);
    axis_pad(&axis);
    return axis;
}

static void draw_row(FILE *out, const DotPlot *plot, const Axis *axis, int index) {
    const DotRow *row = &plot->rows[index];
    const double height = 100.0 / plot->count, middle = (index + 0.5) * height;
    draw_segment(out, "grid", (Point){0, middle}, (Point){100, middle});
    for (Series series = 0; series < SERIES_COUNT; series++) {
        if (!shows(plot, row, series))
            continue;
        const double value = row->values[series], spread = row->spreads[series];
        const double y = middle + (spread > 0 ? 0.2 * height * ((int)series - 1) : 0);
        if (spread > 0)
            draw_segment(out, series == SERIES_TEST ? "whisker s2" : "whisker s0",
                         (Point){axis_place(axis, value - spread), y},
                         (Point){axis_place(axis, value + spread), y});
        draw_mark(out, series, (Point){axis_place(axis, value), y});
    }
}

static void draw_figures(FILE *out, const DotPlot *plot) {
    for (Series series = 0; series < SERIES_COUNT; series++) {
        if (!plot->names.of[series])
            continue;
        fprintf(out, "<div class=\"figures\"><b>%s</b>", plot->names.of[series]);
        for (const DotRow *row = plot->rows; row < plot->rows + plot->count; row++) {
            if (plot->x.kind == AXIS_PERCENT || !shows(plot, row, series))
                fprintf(out, "<div>%s</div>", text_percent(row->values[series]).text);
            else
                fprintf(out, "<div>%.2f</div>", row->values[series]);
        }
        fputs("</div>", out);
    }
}

void plot_dots(FILE *out, const DotPlot *plot) {
    const Axis axis = fit_axis(plot);
    draw_legend(out, plot->names, LEGEND_MARKS);
    fputs("<div class=\"dots\"><div class=\"names\">", out);
    for (int i = 0; i < plot->count; i++) {
        fprintf(out, "<div title=\"%s\"><bdi>", html_name(plot->rows[i].name).text);
        html_put(out, plot->rows[i].name, LONGEST_ROW_NAME);
        fputs("</bdi></div>", out);
    }
    fprintf(out, "</div><div class=\"plot%s\"><svg height=\"%d\" role=\"img\" aria-label=\"%s\">",
            axis.title ? " titled" : "", ROW_PIXELS * plot->count, plot->description);
    draw_x_axis(out, &axis, DOTS_ROOM, true);
    if (isfinite(plot->rule)) {
        const double x = axis_place(&axis, plot->rule);
        draw_segment(out, "rule dashed", (Point){x, 0}, (Point){x, 100});
    }
    for (int i = 0; i < plot->count; i++)
        draw_row(out, plot, &axis, i);
    fputs("</svg></div>", out);
    if (plot->has_figures)
        draw_figures(out, plot);
    fputs("</div>\n", out);
}
