#include "commands/kmm/study_views.h"

#include "commands/shared/page.h"
#include "commands/shared/summary.h"
#include "report/plots/plots.h"

static json_t *list_to_json(const Estimate *of, int count, bool are_effects) {
    json_t *list = json_array();
    for (int k = 0; k < count; k++) {
        const Estimate *e = &of[k];
        json_t *object =
            json_pack("{s:o, s:o, s:o}", "name", json_text(estimate_label(e).text), "column",
                      json_text(e->outcome->column_name), "level", json_text(e->outcome->level));
        if (e->arm)
            json_object_set_new(object, "arm", json_text(e->arm));
        if (!isnan(e->quantile))
            set_number(object, "quantile", e->quantile);
        set_number(object, "unweighted", e->unweighted);
        set_number(object, "weighted", e->weighted);
        set_number(object, "estimate", e->value);
        set_number(object, "se", e->se);
        set_number(object, "low", e->interval.low);
        set_number(object, "high", e->interval.high);
        set_number(object, "imbalance", e->imbalance);
        set_number(object, "missing_share", e->missing_share);
        if (!isnan(e->total)) {
            set_number(object, "total", e->total);
            set_number(object, "total_low", e->total_interval.low);
            set_number(object, "total_high", e->total_interval.high);
        }
        if (are_effects) {
            set_number(object, "treated", e->arm_means[1]);
            set_number(object, "control", e->arm_means[0]);
        }
        json_array_append_new(list, object);
    }
    return list;
}

json_t *estimates_to_json(const Estimates *estimates) {
    return list_to_json(estimates->of, estimates->count, estimates->are_effects);
}

json_t *arm_means_to_json(const Estimates *estimates) {
    return list_to_json(estimates->means, estimates->mean_count, false);
}

static bool has_many_contrasts(const Estimates *estimates) {
    return estimates->are_effects && estimates->mean_count < 2 * estimates->count;
}

static void print_name_of(const Estimates *estimates, const Estimate *e) {
    const bool has_arm = has_many_contrasts(estimates);
    print_label(estimate_label(e).text, has_arm ? ": " : "", has_arm ? e->arm : "");
}

static const char *interval_heading(const Estimates *estimates) {
    return estimates->interval == INTERVAL_ROWS ? "95% interval for these rows" : "95% interval";
}

// A total is a number, even that of a share.
static ShortText total_text(const Estimate *e, double figure, bool is_signed) {
    const Outcome number = {0};
    const double width = e->total_interval.high - e->total_interval.low;
    if (width > 40 && fabs(figure) < 1e15) {
        const double step = pow(10, floor(log10(width / 4)) - 1);
        ShortText text;
        snprintf(text.text, sizeof text.text, "%s%.24s",
                 figure < 0  ? "-"
                 : is_signed ? "+"
                             : "",
                 text_count(llrint(step * rint(fabs(figure) / step))).text);
        return text;
    }
    return estimate_text(&(Estimate){&number, .value = e->total, .se = width / 4}, figure,
                         is_signed);
}

static void print_totals(const Estimates *estimates) {
    const bool is_signed = estimates->are_effects;
    if (estimates->population == 0)
        return;
    printf("\nTotals over the %s units\n", text_count(llrint(estimates->population)).text);
    for (const Estimate *e = estimates->of; e < estimates->of + estimates->count; e++) {
        if (isnan(e->total))
            continue;
        print_name_of(estimates, e);
        printf(" %14s  %s to %s\n", total_text(e, e->total, is_signed).text,
               total_text(e, e->total_interval.low, is_signed).text,
               total_text(e, e->total_interval.high, is_signed).text);
    }
}

// Whom the figures are for, where the weights are for fewer. Empty if they are for all.
static EstimateLabel scope_of(const Estimates *estimates, const char *rows) {
    EstimateLabel scope = {""};
    if (estimates->target_left_out >= NOTABLE_LEFT_OUT)
        snprintf(scope.text, sizeof scope.text,
                 "The weights discount %s of %s, which few of the weighted rows resemble. The "
                 "weighted figure is for the rest. The estimate is for all, and for that part it "
                 "rests on the outcome model.",
                 text_percent(estimates->target_left_out).text,
                 estimates->are_effects ? rows : "the test rows");
    return scope;
}

void print_estimates(const Estimates *estimates, const char *rows) {
    const bool are_effects = estimates->are_effects;
    if (estimates->count == 0)
        return;
    if (are_effects)
        printf("\nAverage effects on %s (%s minus controls)\n", rows,
               has_many_contrasts(estimates) ? "each arm" : "treated");
    else
        printf("\nEstimates\n");
    print_label("outcome", "", "");
    printf(" %10s %10s %10s %10s  %s\n", "unweighted", "weighted", "estimate", "std. error",
           interval_heading(estimates));
    for (const Estimate *e = estimates->of; e < estimates->of + estimates->count; e++) {
        print_name_of(estimates, e);
        printf(" %10s %10s %10s %10s  %s to %s\n",
               estimate_text(e, e->unweighted, are_effects).text,
               estimate_text(e, e->weighted, are_effects).text,
               estimate_text(e, e->value, are_effects).text, estimate_text(e, e->se, false).text,
               estimate_text(e, e->interval.low, are_effects).text,
               estimate_text(e, e->interval.high, are_effects).text);
    }
    const EstimateLabel scope = scope_of(estimates, rows);
    if (scope.text[0]) {
        fputs("  ", stdout);
        print_wrapped(2, 2, 100, scope.text);
    }
    print_totals(estimates);
}

// Outcomes have different units, so each row has a scale of its own.
static void draw_interval(FILE *out, const Estimate *e, bool is_effect) {
    Axis axis = axis_empty(AXIS_NUMBER, NULL);
    const double ends[] = {e->unweighted, e->interval.low, e->interval.high,
                           is_effect ? 0 : e->value};
    for (int i = 0; i < LENGTH_OF(ends); i++)
        axis_include(&axis, ends[i]);
    if (!isfinite(e->se) || !(axis.low < axis.high))
        return;
    fputs(
        "<svg height=\"18\" role=\"img\" aria-label=\"The interval beside the unweighted figure\">",
        out);
    draw_segment(out, "grid", (Point){0, 50}, (Point){100, 50});
    if (is_effect)
        draw_segment(out, "rule dashed", (Point){axis_place(&axis, 0), 0},
                     (Point){axis_place(&axis, 0), 100});
    draw_segment(out, "line s1", (Point){axis_place(&axis, e->interval.low), 50},
                 (Point){axis_place(&axis, e->interval.high), 50});
    draw_mark(out, SERIES_TRAIN, (Point){axis_place(&axis, e->unweighted), 50});
    draw_mark(out, SERIES_CORRECTED, (Point){axis_place(&axis, e->value), 50});
    fputs("</svg>", out);
}

static void put_heading(FILE *out, const Estimates *estimates, const Estimate *e) {
    fprintf(out, "<tr><th scope=\"row\"><bdi>%s</bdi>", html_name(estimate_label(e).text).text);
    if (has_many_contrasts(estimates))
        fprintf(out, ": <bdi>%s</bdi>", html_name(e->arm).text);
    fputs("</th>", out);
}

static void put_estimate(FILE *out, const Estimates *estimates, const Estimate *e) {
    const bool is_effect = estimates->are_effects;
    put_heading(out, estimates, e);
    fprintf(out,
            "<td><b>%s</b></td><td>%s to %s</td><td class=\"extra\">%s</td>"
            "<td class=\"extra\">%s</td><td>%s</td><td class=\"extra bar\">",
            estimate_text(e, e->value, is_effect).text,
            estimate_text(e, e->interval.low, is_effect).text,
            estimate_text(e, e->interval.high, is_effect).text, estimate_text(e, e->se, false).text,
            estimate_text(e, e->weighted, is_effect).text,
            estimate_text(e, e->unweighted, is_effect).text);
    draw_interval(out, e, is_effect);
    fputs("</td></tr>\n", out);
}

static void put_totals(FILE *out, const Estimates *estimates, int shown) {
    const bool is_signed = estimates->are_effects;
    fputs("<figure class=\"wide\">", out);
    fprintf(out,
            "<table class=\"numbers\"><tr><th>Outcome</th><th>Total over %s units</th>"
            "<th>%s</th></tr>\n",
            text_count(llrint(estimates->population)).text, interval_heading(estimates));
    for (const Estimate *e = estimates->of; e < estimates->of + shown; e++) {
        if (isnan(e->total))
            continue;
        put_heading(out, estimates, e);
        fprintf(out, "<td><b>%s</b></td><td>%s to %s</td></tr>\n",
                total_text(e, e->total, is_signed).text,
                total_text(e, e->total_interval.low, is_signed).text,
                total_text(e, e->total_interval.high, is_signed).text);
    }
    fputs("</table>", out);
    figure_end(out);
}

void put_left_out(FILE *out, int shown, int count) {
    if (shown < count)
        fprintf(out, "<p class=\"aside\">And %s more, which <code>--json</code> lists.</p>",
                text_count(count - shown).text);
}

void section_estimates(FILE *out, const Estimates *estimates, const char *rows) {
    const int shown = (int)min_i64(estimates->count, MAX_SHOWN_ESTIMATES);
    if (shown == 0)
        return;
    if (estimates->are_effects)
        section_begin(out, "Effects",
                      "Each is the average effect on %s, from the weights and a model of the "
                      "outcome. The dot and its line are the estimate and its interval, the circle "
                      "is the unweighted difference, and the dashed line is 0. %s",
                      rows, scope_of(estimates, rows).text);
    else
        section_begin(out, "Estimates",
                      "Each is the weighted figure of the training rows, corrected by a model of "
                      "the outcome. The dot and its line are the estimate and its interval, and "
                      "the circle is the unweighted figure. %s",
                      scope_of(estimates, rows).text);
    fputs("<figure class=\"wide\">", out);
    fprintf(out,
            "<table class=\"numbers\"><tr><th>Outcome</th><th>Estimate</th><th>%s</th>"
            "<th class=\"extra\">Standard error</th><th class=\"extra\">Weighted</th>"
            "<th>Unweighted</th><td class=\"extra bar\"></td></tr>\n",
            interval_heading(estimates));
    for (int k = 0; k < shown; k++)
        put_estimate(out, estimates, &estimates->of[k]);
    fputs("</table>", out);
    put_left_out(out, shown, estimates->count);
    figure_end(out);
    if (estimates->population > 0)
        put_totals(out, estimates, shown);
    section_end(out);
}
