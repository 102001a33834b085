#include "commands/shared/page.h"
#include "base/top_items.h"
#include "commands/monitor/monitor.h"
#include "report/plots/timeline.h"

// With more than twice the recent windows, those are shown apart first.
enum { RECENT_WINDOWS = 60, LISTED_WINDOWS = 10, LISTED_ALARMS = 10 };

// Some windows that follow each other, so many to a slot.
typedef struct {
    const Monitoring *monitoring;
    int first, end, in_slot;
    Timeline timeline;
} Period;

static const WindowFinding *finding_of(const Period *period, int window) {
    return watch_finding(&period->monitoring->watch, window);
}

static int slot_of(const Period *period, int window) {
    return (window - period->first) / period->in_slot;
}

static void period_fill(const Monitoring *monitoring, int first, Period *period) {
    const Windows *windows = &monitoring->windows[1];
    *period = (Period){monitoring, first, windows->count,
                       .in_slot = (int)divide_up(windows->count - first, MAX_TIME_SLOTS)};
    Timeline *timeline = &period->timeline;
    timeline->count = slot_of(period, period->end - 1) + 1;
    for (int w = period->end - 1; w >= first; w--) {
        timeline->names[slot_of(period, w)] = windows->names[w];
        timeline->has_alarm[slot_of(period, w)] |= finding_of(period, w)->shift.has_alarm;
    }
    timeline->names[timeline->count - 1] = windows->names[period->end - 1];
}

// WATCHED_MEAN stands for MMD².
static TimePoint point_of(const WindowFinding *finding, Watched metric) {
    if (isnan(finding->shift.p_value))
        return (TimePoint){NAN, NAN, NAN, NAN, false};
    if (metric == WATCHED_MEAN)
        return (TimePoint){finding->shift.mmd2, NAN, NAN, NAN, false};
    const Band band = finding->metrics.bands[metric];
    return (TimePoint){band.forecast, band.low, band.high, band.realised,
                       finding->metrics.label == LABEL_CHANGED};
}

// A slot shows the window that most needs to be seen, since a mean would hide one bad day.
static void draw_series(FILE *out, const Period *period, Watched metric) {
    TimePoint points[MAX_TIME_SLOTS];
    for (int w = period->first, best = 0; w < period->end; w++) {
        const WindowFinding *finding = finding_of(period, w);
        const TimePoint point = point_of(finding, metric);
        const int need = 4 * point.is_marked + 2 * finding->shift.has_alarm + !isnan(point.line);
        if ((w - period->first) % period->in_slot == 0 || need >= best)
            points[slot_of(period, w)] = point, best = need;
    }
    const bool is_shift = metric == WATCHED_MEAN;
    ShortText title = is_shift ? (ShortText){"Size of the shift, as MMD²"} : watched_title(metric);
    title.text[0] = (char)(title.text[0] & ~0x20);
    figure_begin(out, title.text);
    plot_timeline(out, &period->timeline, points,
                  is_shift ? NAN : period->monitoring->watch.reference_metrics[metric], title.text);
    figure_end(out);
}

static uint8_t shade_of(ColumnMark mark) {
    return mark.has_alarm ? MAP_SHADES
                          : (uint8_t)clip(floorf(mark.surprise) - 1, 0, MAP_SHADES - 1);
}

// The columns of the last window's alarm come first, and then those with most alarms.
static void draw_map(FILE *out, const Period *period) {
    const int columns = period->monitoring->inputs.encoder.source_count;
    TopItems top = {.max = MAX_TOP_ITEMS};
    for (int c = 0; c < columns; c++) {
        double score = finding_of(period, period->end - 1)->marks[c].has_alarm;
        for (int w = period->first; w < period->end; w++)
            score += pow(0.05, MAP_SHADES - shade_of(finding_of(period, w)->marks[c])) /
                     (period->end - period->first);
        top_items_offer(&top, c, score);
    }
    MapRow rows[MAX_TOP_ITEMS] = {0};
    for (int k = 0; k < top.count; k++) {
        rows[k].name = monitored_column(period->monitoring, top.items[k]);
        for (int w = period->first; w < period->end; w++) {
            uint8_t *shade = &rows[k].shades[slot_of(period, w)];
            *shade = (uint8_t)max_i64(*shade, shade_of(finding_of(period, w)->marks[top.items[k]]));
        }
    }
    char title[96];
    snprintf(title, sizeof title,
             top.count < columns ? "How unusual each column is: %d of %d"
                                 : "How unusual each column is",
             top.count, columns);
    figure_begin(out, title);
    draw_time_key(out, KEY_OF_MAP);
    plot_time_map(out, &period->timeline, rows, top.count, "A map of columns by windows");
    figure_end(out);
}

static void section_period(FILE *out, const Monitoring *monitoring, int first, const char *title) {
    const Scoring *scoring = &monitoring->scoring;
    Period period;
    period_fill(monitoring, first, &period);
    char pooled[160] = "";
    if (period.in_slot > 1)
        snprintf(pooled, sizeof pooled,
                 " Each step stands for %d windows, and shows one with an alarm or a changed label "
                 "if there is one.",
                 period.in_slot);
    fputs("<div class=\"windows\">", out);
    section_begin(out, title, "%sThe map compares each column with its own usual swings.%s",
                  monitoring_has_scores(monitoring)
                      ? "A forecast that leaves the reference is the features’ doing, and a "
                        "realised value that leaves its band is the label’s. "
                      : "",
                  pooled);
    if (monitoring_has_scores(monitoring)) {
        draw_time_key(out, KEY_OF_METRICS);
        for (Watched metric = first_watched(scoring); metric < end_watched(scoring); metric++)
            draw_series(out, &period, metric);
    }
    draw_series(out, &period, WATCHED_MEAN);
    draw_map(out, &period);
    section_end(out);
    fputs("</div>", out);
}

static void put_figure(FILE *out, const char *classes, double value) {
    fprintf(out, "<td%s>", classes);
    if (isfinite(value))
        fprintf(out, "%.4g", value);
    fputs("</td>", out);
}

static void put_window(FILE *out, const Monitoring *monitoring, int window) {
    const WindowFinding *finding = watch_finding(&monitoring->watch, window);
    const WindowShift *shift = &finding->shift;
    fprintf(out,
            "<tr><th><bdi>%s</bdi></th><td class=\"extra\">%s</td><td class=\"extra\">%s</td>"
            "<td class=\"words%s\">%s",
            html_name(monitoring->windows[1].names[window]).text,
            text_count(monitoring->windows[1].rows[window]).text,
            isnan(shift->p_value) ? "too small" : text_figure(shift->p_value).text,
            shift->has_alarm ? " caution" : "",
            !shift->has_alarm ? (shift->p_value <= ALARM_LEVEL ? "none: the shift is slight" : "")
            : shift->leading->has_alarm ? ""
                                        : "the columns together");
    for (int k = 0; k < 3 && k < shift->leading_count && shift->leading[k].has_alarm; k++)
        fprintf(out, "%s<bdi class=\"name\">%s</bdi> (%s)", k > 0 ? ", " : "",
                html_name(monitored_column(monitoring, shift->leading[k].column)).text,
                change_name(shift->leading[k].kind).text);
    fputs("</td>", out);
    if (monitoring_has_scores(monitoring)) {
        const Band band = finding->metrics.bands[main_metric(monitoring)];
        put_figure(out, "", band.forecast);
        put_figure(out, "", band.realised);
        const WindowMetrics *metrics = &finding->metrics;
        fprintf(out, "<td class=\"words caution\">%s",
                metrics->cause ? text_choice(CAUSE_NAMES, metrics->cause).text : "");
        if (metrics->cause && metrics->sign < WATCHED_MEAN)
            fprintf(out, " (%s)", watched_title(metrics->sign).text);
        fputs("</td>", out);
    }
    fputs("</tr>\n", out);
}

static void section_latest(FILE *out, const Monitoring *monitoring) {
    const int count = monitoring->windows[1].count;
    section_begin(out, "The latest windows", "The newest is first.%s",
                  count > LISTED_WINDOWS ? " After ten, only those with an alarm or a cause are "
                                           "listed, up to ten more."
                                         : "");
    fputs("<table class=\"numbers\"><tr><th>Window</th><th class=\"extra\">Rows</th>"
          "<th class=\"extra\">p</th><th class=\"words\">Alarm in</th>",
          out);
    if (monitoring_has_scores(monitoring))
        fprintf(out, "<th>Expected %s</th><th>Realised</th><th class=\"words\">Cause</th>",
                watched_title(main_metric(monitoring)).text);
    fputs("</tr>\n", out);
    for (int w = count - 1, listed = 0; w >= 0 && listed < LISTED_WINDOWS + LISTED_ALARMS; w--) {
        const WindowFinding *finding = watch_finding(&monitoring->watch, w);
        if (listed < LISTED_WINDOWS || finding->shift.has_alarm || finding->metrics.cause)
            put_window(out, monitoring, w), listed++;
    }
    fputs("</table>", out);
    section_end(out);
}

Status monitoring_page(Run *run, const void *state, FILE *out) {
    const Monitoring *monitoring = state;
    const int count = monitoring->windows[1].count;
    if (!out)
        return STATUS_OK;
    page_begin(out, run, "Monitor");
    section_latest(out, monitoring);
    if (count > 2 * RECENT_WINDOWS)
        section_period(out, monitoring, count - RECENT_WINDOWS, "The last 60 windows");
    section_period(out, monitoring, 0, count > 1 ? "All windows" : "The window");
    page_end(out, run);
    return STATUS_OK;
}
