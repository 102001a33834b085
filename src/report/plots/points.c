#include "report/plots/plots.h"

void plot_lines(FILE *out, const PointSets *lines) {
    Canvas canvas = {.out = out,
                     .x = {.kind = AXIS_NUMBER, .high = 1, .title = lines->x_title},
                     .y = axis_empty(AXIS_NUMBER, NULL)};
    for (Series series = 0; series < SERIES_COUNT; series++) {
        for (int i = 0; i < lines->counts[series]; i++) {
            axis_include(&canvas.x, lines->points[series][i].x);
            axis_include(&canvas.y, lines->points[series][i].y);
        }
    }
    if (canvas.y.low > 0 && canvas.y.high > 20 * canvas.y.low)
        canvas.y.kind = AXIS_LOG;
    else
        axis_include(&canvas.y, 0);
    axis_pad(&canvas.y);
    draw_legend(out, lines->names, LEGEND_LINES);
    canvas_begin(&canvas, 150, lines->description);
    for (Series series = 0; series < SERIES_COUNT; series++) {
        const Point *points = lines->points[series];
        if (lines->counts[series] == 1)
            draw_mark(out, series,
                      (Point){canvas_x(&canvas, points->x), canvas_y(&canvas, points->y)});
        else if (lines->counts[series] > 1)
            canvas_line(&canvas, series, false, points, lines->counts[series]);
    }
    canvas_end(&canvas);
}

void plot_scatter(FILE *out, const PointSets *clouds, Axis x, Axis y) {
    const Canvas canvas = {.out = out, .x = x, .y = y};
    draw_legend(out, clouds->names, LEGEND_MARKS);
    canvas_begin(&canvas, 260, clouds->description);
    for (Series series = 0; series < SERIES_COUNT; series++) {
        if (!clouds->names.of[series])
            continue;
        fprintf(out, "<g class=\"cloud s%d\">", series);
        for (int i = 0; i < clouds->counts[series]; i++)
            fprintf(out, "<use href=\"#p%d\" x=\"%.1f%%\" y=\"%.1f%%\"/>", series,
                    canvas_x(&canvas, clouds->points[series][i].x),
                    canvas_y(&canvas, clouds->points[series][i].y));
        fputs("</g>", out);
    }
    canvas_end(&canvas);
}
