// The windows as JSON and as text.
#include "commands/shared/summary.h"
#include "commands/monitor/monitor.h"

enum { PRINTED_WINDOWS = 14, NAME_WIDTH = 24, COLUMN_WIDTH = 24 };

static json_t *columns_to_json(const Monitoring *monitoring, const WindowShift *shift) {
    json_t *list = json_array();
    for (const LeadingColumn *c = shift->leading; c < shift->leading + shift->leading_count; c++)
        json_array_append_new(list,
                              json_pack("{s:o, s:b, s:f, s:s, s:f}", "name",
                                        json_text(monitored_column(monitoring, c->column)), "alarm",
                                        c->has_alarm, "p_value", c->p_value, "change",
                                        change_name(c->kind).text, "distance", c->size));
    return list;
}

static json_t *metrics_of_window(const Monitoring *monitoring, const WindowMetrics *metrics) {
    const Scoring *scoring = &monitoring->scoring;
    json_t *object = json_object();
    for (Watched m = first_watched(scoring);
         m < end_watched(scoring) && monitoring_has_scores(monitoring); m++) {
        const Band band = metrics->bands[m];
        json_object_set_new(object, watched_key(m).text,
                            json_pack("{s:o, s:o, s:o, s:o*}", "forecast",
                                      json_number(band.forecast), "low", json_number(band.low),
                                      "high", json_number(band.high), "realised",
                                      metrics->labelled > 0 ? json_number(band.realised) : NULL));
    }
    return object;
}

static json_t *window_to_json(const Monitoring *monitoring, int window) {
    const WindowFinding *finding = watch_finding(&monitoring->watch, window);
    const WindowMetrics *metrics = &finding->metrics;
    json_t *object = json_pack(
        "{s:o, s:I, s:b, s:o, s:o, s:o, s:o}", "name",
        json_text(monitoring->windows[1].names[window]), "rows",
        (json_int_t)monitoring->windows[1].rows[window], "alarm", finding->shift.has_alarm,
        "p_value", json_number(finding->shift.p_value), "mmd2", json_number(finding->shift.mmd2),
        "columns", columns_to_json(monitoring, &finding->shift), "metrics",
        metrics_of_window(monitoring, metrics));
    if (monitoring_has_scores(monitoring))
        json_object_update_new(
            object, json_pack("{s:I, s:f, s:o, s:s}", "labelled", (json_int_t)metrics->labelled,
                              "unfamiliar", metrics->strange, "label_changed",
                              metrics->label == LABEL_UNKNOWN
                                  ? json_null()
                                  : json_boolean(metrics->label == LABEL_CHANGED),
                              "cause", text_choice(CAUSE_NAMES, metrics->cause).text));
    return object;
}

static json_t *target_of(const Monitoring *monitoring) {
    const Target *target = &monitoring->target;
    if (!monitoring_has_scores(monitoring))
        return json_null();
    return json_pack(
        "{s:o, s:s, s:o*, s:o*}", "name", json_text(target->name), "task", target_task_name(target),
        "classes", target_has_classes(target) ? json_texts(target->classes) : NULL, "positive",
        target->classes.count == 2 ? json_text(target->classes.names[monitoring->positive]) : NULL);
}

json_t *monitoring_to_json(const Run *run, const void *state) {
    const Monitoring *monitoring = state;
    const Scoring *scoring = &monitoring->scoring;
    json_t *windows = json_array(), *metrics = json_object();
    for (int w = 0; w < monitoring->windows[1].count; w++)
        json_array_append_new(windows, window_to_json(monitoring, w));
    for (Watched m = first_watched(scoring);
         m < end_watched(scoring) && monitoring_has_scores(monitoring); m++)
        json_object_set_new(metrics, watched_key(m).text,
                            json_number(monitoring->watch.reference_metrics[m]));
    (void)run;
    return json_pack("{s:o, s:{s:i, s:b, s:o}, s:o, s:o, s:o*}", "target", target_of(monitoring),
                     "reference", "windows", monitoring->watch.reference_windows, "ranked",
                     monitoring->watch.is_ranked, "metrics", metrics, "calendar",
                     json_texts(monitoring->calendar), "windows", windows, "out",
                     monitoring->arguments.out ? json_text(monitoring->arguments.out) : NULL);
}

static void print_metric(const WindowMetrics *metrics, Band band) {
    char interval[64] = "", realised[32] = "";
    if (isfinite(band.forecast))
        snprintf(interval, sizeof interval, "%.4g (%.4g to %.4g)", band.forecast, band.low,
                 band.high);
    if (isfinite(band.realised))
        snprintf(realised, sizeof realised, "%.4g", band.realised);
    printf(" %-28s %-9s %-9s", interval, realised,
           metrics->cause ? text_choice(CAUSE_NAMES, metrics->cause).text : "");
}

static void print_window(const Monitoring *monitoring, int window) {
    const WindowFinding *finding = watch_finding(&monitoring->watch, window);
    const WindowShift *shift = &finding->shift;
    fputs("  ", stdout);
    const int shown = print_name(monitoring->windows[1].names[window], NAME_WIDTH);
    printf("%*s %11s %9s", NAME_WIDTH - shown, "",
           text_count(monitoring->windows[1].rows[window]).text,
           isnan(shift->p_value) ? "" : text_figure(shift->p_value).text);
    if (monitoring_has_scores(monitoring))
        print_metric(&finding->metrics, finding->metrics.bands[main_metric(monitoring)]);
    if (shift->has_alarm) {
        fputs(" ", stdout);
        print_name(shift->leading_count > 0 && shift->leading->has_alarm
                       ? monitored_column(monitoring, shift->leading->column)
                       : "(all together)",
                   COLUMN_WIDTH);
    }
    putchar('\n');
}

void monitoring_print(const void *state) {
    const Monitoring *monitoring = state;
    const int count = monitoring->windows[1].count,
              first = (int)max_i64(count - PRINTED_WINDOWS, 0);
    printf("\n  %-*s %11s %9s", NAME_WIDTH, "Window", "Rows", "p");
    if (monitoring_has_scores(monitoring)) {
        const int length = printf(" Expected %s", watched_title(main_metric(monitoring)).text);
        printf("%*s %-9s %-9s", 29 - length, "", "Realised", "Cause");
    }
    printf(" Alarm\n");
    if (first > 0)
        printf("  (--json and --out also have the %s before these)\n", text_count(first).text);
    for (int w = first; w < count; w++)
        print_window(monitoring, w);
    if (monitoring->arguments.out)
        printf("\nWrote %s window%s to %s\n", text_count(count).text, count == 1 ? "" : "s",
               monitoring->arguments.out);
}
