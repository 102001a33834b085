// The verdict is on the latest window, so that a job which runs every morning can stop at it.
#include "commands/monitor/monitor.h"

typedef struct {
    char text[LEADING_COLUMNS * (sizeof(MarkedName) + 32)];
} Blame;

static Blame name_columns(const Monitoring *monitoring, const WindowShift *shift) {
    Blame blame = {"the columns together"};
    for (int k = 0, used = 0; k < 3 && k < shift->leading_count && shift->leading[k].has_alarm; k++)
        used += snprintf(blame.text + used, sizeof blame.text - used, "%s%s%s", k > 0 ? ", " : "",
                         shift->leading[k].kind == GAUGE_MISSING   ? "the missing cells of "
                         : shift->leading[k].kind == GAUGE_PAIRING ? "what goes with "
                                                                   : "",
                         verdict_name(monitored_column(monitoring, shift->leading[k].column)).text);
    return blame;
}

static MarkedName name_window(const Monitoring *monitoring, int window) {
    return verdict_name(monitoring->windows[1].names[window]);
}

static bool is_judged(const WindowFinding *finding) {
    return !isnan(finding->shift.p_value);
}

static bool has_scores(const WindowFinding *finding) {
    return is_judged(finding) && finding->metrics.scored > 0;
}

static bool has_labels(const WindowFinding *finding) {
    return finding->metrics.label != LABEL_UNKNOWN;
}

// -1 if there is none.
static int last_that(const Monitoring *monitoring, bool (*suits)(const WindowFinding *)) {
    int window = monitoring->windows[1].count - 1;
    while (window >= 0 && !suits(watch_finding(&monitoring->watch, window)))
        window--;
    return window;
}

static void raise_caution(Verdict *verdict, const char *headline) {
    if (verdict->grade < GRADE_CAUTION)
        verdict->headline = headline;
}

// A day that has only just begun must not hide an alarm in the one before.
static bool has_just_begun(const Monitoring *monitoring, int window) {
    const int64_t *rows = monitoring->windows[1].rows;
    return window > 0 && 4 * rows[window] < rows[window - 1] &&
           !watch_finding(&monitoring->watch, window)->shift.has_alarm &&
           watch_finding(&monitoring->watch, window - 1)->shift.has_alarm;
}

static void check_last_window(const Monitoring *monitoring, Verdict *verdict) {
    int window = last_that(monitoring, is_judged);
    window -= has_just_begun(monitoring, window);
    if (window < 0) {
        raise_caution(verdict, "No window is large enough to be judged.");
        verdict_add(verdict, GRADE_CAUTION, "Last window",
                    "A window needs %d rows for an alarm, and none has them. Make them longer.",
                    MIN_WINDOW_ROWS);
        return;
    }
    const WindowShift *shift = &watch_finding(&monitoring->watch, window)->shift;
    const char *later = window + 1 < monitoring->windows[1].count
                            ? " The windows after it are too small to go by."
                            : "";
    if (shift->has_alarm) {
        raise_caution(verdict, "The last window has an alarm.");
        verdict_add(verdict, GRADE_CAUTION, "Last window",
                    "%s is unlike the reference (p = %s), above all in %s.%s",
                    name_window(monitoring, window).text, text_figure(shift->p_value).text,
                    name_columns(monitoring, shift).text, later);
    } else {
        verdict_add(verdict, GRADE_GOOD, "Last window", "%s %s (p = %s).%s",
                    name_window(monitoring, window).text,
                    shift->p_value <= ALARM_LEVEL ? "differs from the reference, but only slightly"
                                                  : "shows nothing unusual",
                    text_figure(shift->p_value).text, later);
    }
}

static void check_forecast(const Monitoring *monitoring, Verdict *verdict) {
    const int window = last_that(monitoring, has_scores);
    if (window < 0)
        return;
    const WindowMetrics *metrics = &watch_finding(&monitoring->watch, window)->metrics;
    const bool has_dropped = metrics->cause == CAUSE_FEATURES,
               is_strange = metrics->strange > MAX_STRANGE_SHARE;
    const Watched metric = has_dropped ? metrics->sign : main_metric(monitoring);
    const Band band = metrics->bands[metric];
    if (has_dropped || is_strange)
        raise_caution(verdict, has_dropped ? "The model does worse on rows like the last window's."
                                           : "The last window's forecast is in doubt.");
    verdict_add(verdict, has_dropped || is_strange ? GRADE_CAUTION : GRADE_GOOD, "Forecast",
                "In %s, the %s should be %.4g (%.4g to %.4g), against %.4g in the reference.%s%s",
                name_window(monitoring, window).text, watched_title(metric).text, band.forecast,
                band.low, band.high, monitoring->watch.reference_metrics[metric],
                has_dropped ? " The drop comes from the features." : "",
                is_strange ? " The reference lacks rows like these, or a column is broken, so the "
                             "forecast rests on the scores alone and may be far off."
                           : "");
}

static void check_labels(const Monitoring *monitoring, Verdict *verdict) {
    const int window = last_that(monitoring, has_labels);
    if (window < 0)
        return;
    const WindowMetrics *metrics = &watch_finding(&monitoring->watch, window)->metrics;
    const bool has_changed = metrics->label == LABEL_CHANGED;
    const Watched metric =
        has_changed && metrics->sign < WATCHED_MEAN ? metrics->sign : main_metric(monitoring);
    if (has_changed)
        raise_caution(verdict, "The label no longer follows from the features as it did.");
    verdict_add(verdict, has_changed ? GRADE_CAUTION : GRADE_GOOD, "Labels",
                "%s is the last window with labels, and its %s is %.4g. %s%s",
                name_window(monitoring, window).text, watched_title(metric).text,
                metrics->bands[metric].realised,
                !has_changed ? "Its labels follow from its rows as the reference's do."
                : metrics->sign < WATCHED_MEAN
                    ? "Its rows do not explain that, so the label has changed."
                : monitoring->scoring.classes > 0
                    ? "Its rows do not explain the classes' shares, so the label has changed."
                    : "Its rows do not explain the mean error, so the label has changed.",
                has_changed && metrics->labelled < metrics->scored
                    ? " But some labels are still to come, and those of one kind may come first."
                    : "");
}

static void check_unknown_labels(const Monitoring *monitoring, Verdict *verdict) {
    if (monitoring->unknown_labels == 0)
        return;
    raise_caution(verdict, "The test table has a class that the reference lacks.");
    verdict_add(verdict, GRADE_CAUTION, "Unknown class",
                "%s test labels are of no class of the reference, and are left out of the metrics. "
                "If they mean that the label is not known yet, name the word in " CODE("--na") ".",
                text_count(monitoring->unknown_labels).text);
}

static void note_history(const Monitoring *monitoring, Verdict *verdict) {
    const int count = monitoring->windows[1].count;
    int alarms = 0, changes = 0, labelled = 0, judged = 0;
    for (int w = 0; w < count; w++) {
        const WindowFinding *finding = watch_finding(&monitoring->watch, w);
        alarms += finding->shift.has_alarm, judged += is_judged(finding);
        changes += finding->metrics.label == LABEL_CHANGED, labelled += has_labels(finding);
    }
    char labels[160] = "", small[160] = "";
    if (labelled > 0)
        snprintf(labels, sizeof labels, " The label has changed in %s of the %s that have labels.",
                 text_count(changes).text, text_count(labelled).text);
    if (judged < count)
        snprintf(small, sizeof small, " Another %s %s under %d rows, and so no p-value.",
                 text_count(count - judged).text, count - judged > 1 ? "have" : "has",
                 MIN_WINDOW_ROWS);
    if (count > 1)
        verdict_add(verdict, GRADE_NOTE, "All windows",
                    "%s of %s have an alarm, where one in 20 is usual.%s%s",
                    text_count(alarms).text, text_count(judged).text, small, labels);
}

static void note_yardstick(const Monitoring *monitoring, Verdict *verdict) {
    const int windows = monitoring->watch.reference_windows;
    if (monitoring->watch.is_ranked)
        verdict_add(verdict, GRADE_NOTE, "Yardstick",
                    "A window is ranked among the reference's own %s.", text_count(windows).text);
    else if (windows > 0)
        verdict_add(verdict, GRADE_NOTE, "Yardstick",
                    "The reference has %d windows, and ranks need %d. So their swings are assumed "
                    "to be normal, and an alarm also needs a distance of %g.",
                    windows, MIN_RANKED_WINDOWS, MIN_ALARM_SIZE);
    else
        verdict_add(verdict, GRADE_NOTE, "Yardstick",
                    "The reference has no windows to compare with. So rows are assumed to be "
                    "independent, and an alarm also needs a distance of %g. If a day's rows share "
                    "its accidents, alarms will be too many and intervals too narrow; give the "
                    "reference %d windows or more.",
                    MIN_ALARM_SIZE, MIN_RANKED_WINDOWS);
}

Verdict monitoring_verdict(const Monitoring *monitoring) {
    Verdict verdict = {.headline = "The last window shows nothing unusual.",
                       .blind_spot = "Until a window's labels arrive, nothing can show a change in "
                                     "how the label follows from the features."};
    check_last_window(monitoring, &verdict);
    check_forecast(monitoring, &verdict);
    check_labels(monitoring, &verdict);
    check_unknown_labels(monitoring, &verdict);
    note_history(monitoring, &verdict);
    note_yardstick(monitoring, &verdict);
    return verdict;
}
