#include "report/plots/plots.h"

#include <math.h>

static double edge_of(const Histogram *histogram, int bin) {
    const Axis *x = &histogram->x;
    const double fraction = (double)bin / histogram->count;
    return x->kind == AXIS_LOG ? x->low * pow(x->high / x->low, fraction)
                               : x->low + fraction * (x->high - x->low);
}

static void draw_steps(const Canvas *canvas, const Histogram *histogram, Series series) {
    Point points[2 * MAX_HISTOGRAM_BINS + 2];
    const double *shares = histogram->shares[series];
    int count = 0;
    for (int bin = 0; bin <= histogram->count; bin++) {
        const double edge = edge_of(histogram, bin);
        points[count++] = (Point){edge, bin > 0 ? shares[bin - 1] : 0};
        points[count++] = (Point){edge, bin < histogram->count ? shares[bin] : 0};
    }
    canvas_line(canvas, series, series == SERIES_TEST, points, count);
}

// A rule beyond the axis becomes an arrow at its end.
static void draw_rule(const Canvas *canvas, double value, const char *label) {
    const double x = canvas_x(canvas, value);
    const bool is_beyond = value > canvas->x.high, is_right = x > 50;
    if (!is_beyond)
        draw_segment(canvas->out, "rule", (Point){x, 0}, (Point){x, 100});
    fprintf(
        canvas->out,
        "<text class=\"callout\" x=\"%.1f%%\" dx=\"%d\" dy=\"10\" text-anchor=\"%s\">%s%s</text>",
        x, is_right ? -6 : 6, is_right ? "end" : "start", label, is_beyond ? " →" : "");
}

void plot_histogram(FILE *out, const Histogram *histogram) {
    static const Series back_to_front[] = {SERIES_TEST, SERIES_CORRECTED, SERIES_TRAIN};
    Canvas canvas = {
        .out = out, .x = histogram->x, .y = {.kind = AXIS_PERCENT, .title = histogram->y_title}};
    const double headroom = histogram->rule_label ? 1.12 : 1;
    for (Series series = 0; series < SERIES_COUNT; series++)
        for (int bin = 0; histogram->names.of[series] && bin < histogram->count; bin++)
            axis_include(&canvas.y, headroom * histogram->shares[series][bin]);
    axis_pad(&canvas.y);
    if (histogram->has_legend)
        draw_legend(out, histogram->names, LEGEND_HISTOGRAMS);
    canvas_begin(&canvas, 150, histogram->description);
    for (int i = 0; i < SERIES_COUNT; i++)
        if (histogram->names.of[back_to_front[i]])
            draw_steps(&canvas, histogram, back_to_front[i]);
    if (histogram->rule_label)
        draw_rule(&canvas, histogram->rule, histogram->rule_label);
    canvas_end(&canvas);
}
