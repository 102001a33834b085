#include "report/plots/canvas.h"

#include <math.h>

enum { DIGIT_PIXELS = 7, LABEL_GAP = 6 };

void draw_definitions(FILE *out) {
    fputs("<svg class=\"definitions\" aria-hidden=\"true\"><defs>"
          "<circle id=\"m0\" r=\"4.6\" fill=\"none\" stroke=\"currentColor\" stroke-width=\"1.8\"/>"
          "<circle id=\"m1\" r=\"4\" fill=\"currentColor\"/>"
          "<path id=\"m2\" d=\"M-4-4 4 4M-4 4 4-4\" stroke=\"currentColor\" stroke-width=\"1.7\"/>"
          "<circle id=\"p0\" r=\"2.3\" fill=\"none\" stroke=\"currentColor\" stroke-width=\"1.2\"/>"
          "<circle id=\"p1\" r=\"2.4\" fill=\"currentColor\"/>"
          "<path id=\"p2\" d=\"M-2-2 2 2M-2 2 2-2\" stroke=\"currentColor\" stroke-width=\"1.1\"/>"
          "</defs></svg>\n",
          out);
}

void draw_mark(FILE *out, Series series, Point place) {
    fprintf(out, "<use href=\"#m%d\" class=\"s%d\" x=\"%.1f%%\" y=\"%.1f%%\"/>", series, series,
            place.x, place.y);
}

void draw_segment(FILE *out, const char *classes, Point from, Point to) {
    fprintf(out, "<line class=\"%s\" x1=\"%.1f%%\" y1=\"%.1f%%\" x2=\"%.1f%%\" y2=\"%.1f%%\"/>",
            classes, from.x, from.y, to.x, to.y);
}

void draw_x_axis(FILE *out, const Axis *axis, int room, bool has_grid) {
    const Ticks ticks = axis_ticks(axis, room);
    for (int i = 0; i < ticks.count; i++) {
        const double x = axis_place(axis, ticks.values[i]);
        // A long label near an end would leave the page.
        const double overhang = 50.0 * (ticks.longest_label - 4) / room;
        if (has_grid)
            draw_segment(out, "grid", (Point){x, 0}, (Point){x, 100});
        fprintf(out,
                "<svg x=\"%.1f%%\" y=\"100%%\"><path class=\"axis\" d=\"M0 0v4\"/></svg>"
                "<text x=\"%.1f%%\" y=\"100%%\" dy=\"17\" text-anchor=\"middle\">%s</text>",
                x, fmin(x, 100 - overhang), ticks.labels[i].text);
    }
    draw_segment(out, "axis", (Point){0, 100}, (Point){100, 100});
    if (axis->title)
        fprintf(out, "<text x=\"50%%\" y=\"100%%\" dy=\"34\" text-anchor=\"middle\">%s</text>",
                axis->title);
}

void canvas_begin(const Canvas *canvas, int height, const char *description) {
    FILE *out = canvas->out;
    const Ticks ticks = axis_ticks(&canvas->y, height / 5);
    const int margin = canvas->margin > 0
                           ? canvas->margin
                           : DIGIT_PIXELS * (int)fmax(ticks.longest_label, 3) + LABEL_GAP + 4;
    if (canvas->y.title)
        fprintf(out, "<div class=\"unit\">%s</div>", canvas->y.title);
    fprintf(out,
            "<div class=\"plot%s\" style=\"padding-left:%dpx\">"
            "<svg height=\"%d\" role=\"img\" aria-label=\"%s\">",
            canvas->x.title ? " titled" : "", margin, height, description);
    for (int i = 0; i < ticks.count; i++) {
        const double y = canvas_y(canvas, ticks.values[i]);
        draw_segment(out, "grid", (Point){0, y}, (Point){100, y});
        fprintf(out, "<text x=\"-%d\" y=\"%.1f%%\" dy=\"4\" text-anchor=\"end\">%s</text>",
                LABEL_GAP, y, ticks.labels[i].text);
    }
    draw_x_axis(out, &canvas->x, PLOT_ROOM, false);
}

void canvas_end(const Canvas *canvas) {
    fputs("</svg></div>\n", canvas->out);
}

void canvas_line(const Canvas *canvas, Series series, bool is_filled, const Point *points,
                 int count) {
    fprintf(canvas->out,
            "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">"
            "<polyline class=\"%s s%d\" points=\"",
            is_filled ? "area" : "line", series);
    for (const Point *point = points; point < points + count; point++)
        if (isfinite(point->x) && isfinite(point->y))
            fprintf(canvas->out, "%.1f,%.1f ", canvas_x(canvas, point->x),
                    canvas_y(canvas, point->y));
    fputs("\"/></svg>", canvas->out);
}

void draw_legend(FILE *out, SeriesNames names, LegendStyle style) {
    fputs("<p class=\"legend\">", out);
    for (Series series = 0; series < SERIES_COUNT; series++) {
        if (!names.of[series])
            continue;
        fprintf(out, "<span><svg width=\"%d\" height=\"12\" aria-hidden=\"true\">",
                style == LEGEND_MARKS ? 12 : 22);
        if (style == LEGEND_MARKS)
            draw_mark(out, series, (Point){50, 50});
        else if (style == LEGEND_HISTOGRAMS && series == SERIES_TEST)
            fputs("<path class=\"area s2\" d=\"M0 0h22v12H0z\"/>", out);
        else
            fprintf(out, "<path class=\"line s%d\" d=\"M0 6h22\"/>", series);
        fprintf(out, "</svg>%s</span>", names.of[series]);
    }
    fputs("</p>\n", out);
}
