#include "report/plots/timeline.h"

#include "base/numbers.h"

enum {
    MARGIN = 104,
    HEIGHT = 120,
    ROW_PIXELS = 16,
    LABELS = 5,
    LONGEST_LABEL = 22,
    LONGEST_ROW = 15
};

static double middle_of(const Timeline *timeline, int slot) {
    return 100 * (slot + 0.5) / timeline->count;
}

// In it, x counts the slots and y goes from 0 to `height`.
static void begin_stretched(FILE *out, const Timeline *timeline, int height) {
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">", timeline->count,
            height);
}

// Narrow screens show only the first and the last.
static void draw_names(FILE *out, const Timeline *timeline) {
    const int gaps = (int)min_i64(LABELS, timeline->count) - 1;
    for (int k = 0; k <= gaps; k++) {
        const int slot = gaps > 0 ? (int)lround((timeline->count - 1.0) * k / gaps) : 0;
        const bool is_first = k == 0 && gaps > 0, is_last = k == gaps && gaps > 0;
        const double x = middle_of(timeline, slot);
        fprintf(out,
                "<svg x=\"%.2f%%\" y=\"100%%\"><path class=\"axis\" d=\"M0 0v4\"/></svg><text%s "
                "x=\"%.2f%%\" y=\"100%%\" dy=\"17\" text-anchor=\"%s\">",
                x, is_first || is_last || gaps == 0 ? "" : " class=\"extra\"",
                is_first  ? 0
                : is_last ? 100
                          : x,
                is_first  ? "start"
                : is_last ? "end"
                          : "middle");
        html_put(out, timeline->names[slot], LONGEST_LABEL);
        fputs("</text>", out);
    }
}

static void draw_alarms(FILE *out, const Timeline *timeline) {
    fputs("<path class=\"alarmed\" d=\"", out);
    for (int slot = 0; slot < timeline->count; slot++)
        if (timeline->has_alarm[slot])
            fprintf(out, "M%d 0h1v100h-1z", slot);
    fputs("\"/>", out);
}

static void draw_band(const Canvas *canvas, int count, const TimePoint *points) {
    fputs("<path class=\"band\" d=\"", canvas->out);
    for (int slot = 0; slot < count; slot++)
        if (isfinite(points[slot].low + points[slot].high))
            fprintf(canvas->out, "M%d %.1fh1V%.1fh-1z", slot, canvas_y(canvas, points[slot].low),
                    canvas_y(canvas, points[slot].high));
    fprintf(canvas->out, "\"/><path class=\"line s1%s\" d=\"", count > 100 ? " thin" : "");
    for (int slot = 0; slot < count; slot++)
        if (isfinite(points[slot].line))
            fprintf(canvas->out, "%c%d %.1fh1",
                    slot > 0 && isfinite(points[slot - 1].line) ? 'L' : 'M', slot,
                    canvas_y(canvas, points[slot].line));
    fputs("\"/>", canvas->out);
}

// A line of no length with round ends is a dot that stretching leaves round.
static void draw_dots(const Canvas *canvas, int count, const TimePoint *points, bool are_marked) {
    fprintf(canvas->out, "<path class=\"dot s%d\" stroke-width=\"%.1f\" d=\"", are_marked ? 0 : 2,
            clip(500.0 / count, 2.2, 6) + 2 * are_marked);
    for (int slot = 0; slot < count; slot++)
        if (isfinite(points[slot].dot) && points[slot].is_marked == are_marked)
            fprintf(canvas->out, "M%d.5 %.1fh.001", slot, canvas_y(canvas, points[slot].dot));
    fputs("\"/>", canvas->out);
}

// The band of one tiny window must not flatten all the others.
static Axis fit_axis(int count, const TimePoint *points, double rule) {
    Axis axis = axis_empty(AXIS_NUMBER, NULL);
    double logarithms = 0, bands = 0;
    for (const TimePoint *point = points; point < points + count; point++)
        if (point->high > point->low)
            logarithms += log(point->high - point->low), bands++;
    axis_include(&axis, rule);
    for (const TimePoint *point = points; point < points + count; point++) {
        axis_include(&axis, point->line);
        axis_include(&axis, point->dot);
        if (point->high - point->low <= 3 * exp(logarithms / bands)) {
            axis_include(&axis, point->low);
            axis_include(&axis, point->high);
        }
    }
    axis_pad(&axis);
    return axis;
}

void plot_timeline(FILE *out, const Timeline *timeline, const TimePoint *points, double rule,
                   const char *description) {
    const Canvas canvas = {out, .y = fit_axis(timeline->count, points, rule), .margin = MARGIN};
    canvas_begin(&canvas, HEIGHT, description);
    begin_stretched(out, timeline, 100);
    draw_alarms(out, timeline);
    draw_band(&canvas, timeline->count, points);
    draw_dots(&canvas, timeline->count, points, false);
    draw_dots(&canvas, timeline->count, points, true);
    fputs("</svg>", out);
    if (isfinite(rule))
        draw_segment(out, "rule dashed", (Point){0, canvas_y(&canvas, rule)},
                     (Point){100, canvas_y(&canvas, rule)});
    draw_names(out, timeline);
    canvas_end(&canvas);
}

static void draw_shade(FILE *out, int slots, const MapRow *rows, int count, int shade) {
    fprintf(out, "<path class=\"shade%d\" d=\"", shade);
    for (int row = 0; row < count; row++) {
        for (int first = 0, end = 0; first < slots; first = end) {
            while (end < slots && rows[row].shades[end] == rows[row].shades[first])
                end++;
            if (shade == 0 ? first == 0 : rows[row].shades[first] == shade)
                fprintf(out, "M%d %dH%dv.9H%dz", first, row, shade == 0 ? slots : end, first);
        }
    }
    fputs("\"/>", out);
}

void plot_time_map(FILE *out, const Timeline *timeline, const MapRow *rows, int count,
                   const char *description) {
    const Canvas canvas = {out, .margin = MARGIN};
    canvas_begin(&canvas, ROW_PIXELS * count, description);
    begin_stretched(out, timeline, count);
    for (int shade = 0; shade <= MAP_SHADES; shade++)
        draw_shade(out, timeline->count, rows, count, shade);
    fputs("</svg>", out);
    for (int row = 0; row < count; row++) {
        fprintf(out, "<text x=\"-6\" y=\"%d\" text-anchor=\"end\"><title>%s</title>",
                ROW_PIXELS * row + 12, html_name(rows[row].name).text);
        html_put(out, rows[row].name, LONGEST_ROW);
        fputs("</text>", out);
    }
    draw_names(out, timeline);
    canvas_end(&canvas);
}

void draw_time_key(FILE *out, TimeKey key) {
#define BOX(class) "<path class=\"" class "\" d=\"M0 0h16v12H0z\"/>"
#define DOT(series, size)                                                                          \
    "<path class=\"dot " series "\" stroke-width=\"" size "\" d=\"M8 6h.01\"/>"
    static const char *const entries[][5][2] = {
        {{BOX("band") "<path class=\"line s1\" d=\"M0 6h16\"/>", "forecast and 95% interval"},
         {DOT("s2", "6"), "realised"},
         {DOT("s0", "8"), "realised, and the label changed"},
         {"<path class=\"rule dashed\" d=\"M0 6h16\"/>", "reference"},
         {BOX("alarmed"), "alarm"}},
        {{BOX("shade0"), "usual"},
         {BOX("shade1"), "over 2 deviations"},
         {BOX("shade2"), "over 3"},
         {BOX("shade3"), "over 4"},
         {BOX("shade4"), "alarm"}}};
    fputs("<p class=\"legend wide\">", out);
    for (int k = 0; k < LENGTH_OF(entries[key]); k++)
        fprintf(out, "<span><svg width=\"16\" height=\"12\" aria-hidden=\"true\">%s</svg>%s</span>",
                entries[key][k][0], entries[key][k][1]);
    fputs("</p>\n", out);
}
