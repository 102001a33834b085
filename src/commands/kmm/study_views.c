#include "commands/kmm/study_views.h"

#include "commands/shared/page.h"
#include "commands/shared/summary.h"
#include "report/plots/plots.h"

static json_t *list_to_json(const Estimate *of, int count, bool are_effects) {
    json_t *list = json_array();
    for (int k = 0; k < count; k++) {
        const Estimate *e = &of[k];
        json_t *object =
            json_pack("{s:o, s:o, s:o}", "name", json_text(e->outcome->name), "column",
                      json_text(e->outcome->column_name), "level", json_text(e->outcome->level));
        set_number(object, "unweighted", e->unweighted);
        set_number(object, "estimate", e->value);
        set_number(object, "se", e->se);
        set_number(object, "low", e->interval.low);
        set_number(object, "high", e->interval.high);
        set_number(object, "imbalance", e->imbalance);
        set_number(object, "missing_share", e->missing_share);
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

void print_estimates(const Estimates *estimates, const char *rows) {
    const bool are_effects = estimates->are_effects;
    if (estimates->count == 0)
        return;
    if (are_effects)
        printf("\nAverage effects on %s (treated minus controls)\n", rows);
    else
        printf("\nEstimates\n");
    print_label("outcome", "", "");
    printf(" %10s %10s %10s  %s\n", "unweighted", "estimate", "std. error", "95% interval");
    for (const Estimate *e = estimates->of; e && e < estimates->of + estimates->count; e++) {
        print_label(e->outcome->name, "", "");
        printf(" %10s %10s %10s  %s to %s\n", estimate_text(e, e->unweighted, are_effects).text,
               estimate_text(e, e->value, are_effects).text, estimate_text(e, e->se, false).text,
               estimate_text(e, e->interval.low, are_effects).text,
               estimate_text(e, e->interval.high, are_effects).text);
    }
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

static void put_estimate(FILE *out, const Estimate *e, bool is_effect) {
    fprintf(out,
            "<tr><th scope=\"row\"><bdi>%s</bdi></th><td><b>%s</b></td><td>%s to %s</td>"
            "<td class=\"extra\">%s</td><td>%s</td><td class=\"extra bar\">",
            html_name(e->outcome->name).text, estimate_text(e, e->value, is_effect).text,
            estimate_text(e, e->interval.low, is_effect).text,
            estimate_text(e, e->interval.high, is_effect).text, estimate_text(e, e->se, false).text,
            estimate_text(e, e->unweighted, is_effect).text);
    draw_interval(out, e, is_effect);
    fputs("</td></tr>\n", out);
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
        section_begin(
            out, "Effects",
            "Each is the weighted mean of the treated rows less that of the controls: the "
            "average effect on %s. The dot and its line are the estimate and its interval, "
            "the circle is the unweighted difference, and the dashed line is 0.",
            rows);
    else
        section_begin(out, "Estimates",
                      "Each is the weighted mean or share of the training rows. The dot and its "
                      "line are the estimate and its interval, and the circle is the unweighted "
                      "figure.");
    figure_begin(out, NULL);
    fputs("<table class=\"numbers\"><tr><th>Outcome</th><th>Estimate</th><th>95% interval</th>"
          "<th class=\"extra\">Standard error</th><th>Unweighted</th><td class=\"extra "
          "bar\"></td></tr>\n",
          out);
    for (int k = 0; k < shown; k++)
        put_estimate(out, &estimates->of[k], estimates->are_effects);
    fputs("</table>", out);
    put_left_out(out, shown, estimates->count);
    figure_end(out);
    section_end(out);
}
