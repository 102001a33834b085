#include "report/plots/plots.h"

#include <math.h>

static void draw_series(const Canvas *canvas, const RangePlot *plot, Series series) {
    const bool is_paired = plot->names.of[SERIES_TRAIN] && plot->names.of[SERIES_TEST];
    const double aside = is_paired ? 0.2 * ((int)series - 1) : 0;
    for (int bin = 0; bin < plot->count; bin++) {
        const double mean = plot->means[series][bin], spread = plot->spreads[series][bin];
        const double x = 100 * (bin + 0.5 + aside) / plot->count;
        if (!isfinite(mean))
            continue;
        draw_segment(canvas->out, series == SERIES_TEST ? "whisker s2" : "whisker s0",
                     (Point){x, canvas_y(canvas, mean - spread)},
                     (Point){x, canvas_y(canvas, mean + spread)});
        draw_mark(canvas->out, series, (Point){x, canvas_y(canvas, mean)});
    }
}

void plot_ranges(FILE *out, const RangePlot *plot) {
    Canvas canvas = {.out = out, .x = plot->x, .y = {.kind = AXIS_NUMBER, .title = plot->y_title}};
    for (Series series = 0; series < SERIES_COUNT; series++) {
        for (int bin = 0; plot->names.of[series] && bin < plot->count; bin++) {
            axis_include(&canvas.y, plot->means[series][bin] - plot->spreads[series][bin]);
            axis_include(&canvas.y, plot->means[series][bin] + plot->spreads[series][bin]);
        }
    }
    axis_pad(&canvas.y);
    draw_legend(out, plot->names, LEGEND_MARKS);
    canvas_begin(&canvas, 150, plot->description);
    const double rule = canvas_y(&canvas, plot->rule);
    draw_segment(out, "rule dashed", (Point){0, rule}, (Point){100, rule});
    for (Series series = 0; series < SERIES_COUNT; series++)
        if (plot->names.of[series])
            draw_series(&canvas, plot, series);
    canvas_end(&canvas);
}
