#include "commands/kmm/part_views.h"

#include "commands/shared/summary.h"
#include "judge/thresholds.h"
#include "report/page.h"

static json_t *columns_to_json(const Brief *brief, const Encoder *encoder) {
    json_t *list = json_array();
    for (const BriefColumn *c = brief->columns; c < brief->columns + brief->column_count; c++) {
        json_t *object = json_pack("{s:o}", "name", json_text(encoder->sources[c->source].name));
        set_number(object, "shift", c->shift);
        set_number(object, "weighted_shift", c->weighted_shift);
        set_number(object, "distance", c->distance);
        set_number(object, "weighted_distance", c->weighted_distance);
        json_array_append_new(list, object);
    }
    return list;
}

void brief_add_to_json(const Brief *brief, const Encoder *encoder, json_t *object) {
    json_t *checks = json_array(), *warnings = json_array();
    for (BriefLine line = {0}; brief_next(brief, &line);) {
        if (line.title[0])
            json_array_append_new(checks, json_pack("{s:s, s:s, s:o}", "name", line.title, "grade",
                                                    grade_name(line.grade).text, "text",
                                                    json_text(line.text)));
        else
            json_array_append_new(warnings, json_text(line.text));
    }
    json_object_set_new(object, "verdict",
                        json_pack("{s:s, s:o, s:o}", "grade", grade_name((Grade)brief->grade).text,
                                  "headline", json_text(brief->text), "checks", checks));
    set_number(object, "mmd2_before", brief->mmd2_before);
    set_number(object, "mmd2_after", brief->mmd2_after);
    set_number(object, "shift_left", brief->shift_left);
    set_number(object, "share_unsupported", brief->share_unsupported);
    json_object_set_new(object, "columns", columns_to_json(brief, encoder));
    json_object_set_new(object, "warnings", warnings);
}

void brief_put_cells(FILE *out, const Brief *brief) {
    static const char *const signs[] = {"i", "✓", "!", "✕"};
    const ShortText grade = grade_name((Grade)brief->grade);
    fprintf(out,
            "<td>%s</td><td class=\"extra\">%.2f</td><td class=\"words\"><i class=\"sign %s\" "
            "aria-hidden=\"true\">%s</i>%s</td><td class=\"extra why\">",
            text_count(llrint(brief->effective_rows)).text, brief->largest_left, grade.text,
            signs[brief->grade], grade.text);
    BriefLine line = {0};
    if (brief_next(brief, &line))
        html_put(out, line.text, 400);
    fputs("</td>", out);
}

double brief_largest_shift(const Brief *brief) {
    double largest = 0;
    for (const BriefColumn *c = brief->columns; c < brief->columns + brief->column_count; c++)
        largest = fmax(largest, fmax(c->shift, c->weighted_shift));
    return largest;
}

void brief_plot_balance(FILE *out, const char *name, const Brief *brief, const Encoder *encoder,
                        double longest) {
    DotRow rows[BRIEF_COLUMNS];
    for (int i = 0; i < brief->column_count; i++)
        rows[i] = (DotRow){.name = encoder->sources[brief->columns[i].source].name,
                           .values = {brief->columns[i].shift, brief->columns[i].weighted_shift}};
    figure_begin(out, name);
    plot_dots(out, &(DotPlot){.description = "Shift by column",
                              .x = {AXIS_NUMBER, 0, 1.05 * clip(longest, 2 * BALANCED_SHIFT, 3),
                                    "Shift, in deviations"},
                              .names = {{"before", "after"}},
                              .count = (int)brief->column_count,
                              .rows = rows,
                              .rule = BALANCED_SHIFT});
    figure_end(out);
}

// Whole characters, as many as fit in so many bytes.
static int fitting_bytes(const char *text, int most) {
    int length = (int)strnlen(text, most);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

EstimateTitle estimate_title(const Estimate *estimate, const char *control) {
    enum { MOST_BYTES = 80 };
    EstimateTitle title;
    const EstimateLabel label = estimate_label(estimate);
    const int length = snprintf(title.text, sizeof title.text, "%.*s",
                                fitting_bytes(label.text, MOST_BYTES), label.text);
    if (control && estimate->arm)
        snprintf(title.text + length, sizeof title.text - length, ": %.*s against %.*s",
                 fitting_bytes(estimate->arm, MOST_BYTES), estimate->arm,
                 fitting_bytes(control, MOST_BYTES), control);
    return title;
}

ForestRow forest_row(const char *name, const Estimate *e, bool is_effect, const Brief *brief) {
    ForestRow row = {name,
                     e->value,
                     e->interval.low,
                     e->interval.high,
                     e->unweighted,
                     .doubt = !brief || brief->grade <= GRADE_GOOD ? NULL
                              : brief->grade == GRADE_POOR         ? "poor"
                                                                   : "caution"};
    snprintf(row.figures, sizeof row.figures, isfinite(row.high - row.low) ? "%s (%s to %s)" : "%s",
             estimate_text(e, row.value, is_effect).text, estimate_text(e, row.low, is_effect).text,
             estimate_text(e, row.high, is_effect).text);
    return row;
}

void put_forest(FILE *out, const char *title, const Estimate *kind, ForestPlot plot) {
    plot.description = "Estimates and their intervals";
    plot.kind = kind->outcome->is_share && isnan(kind->quantile) ? AXIS_PERCENT : AXIS_NUMBER;
    fputs("<figure class=\"forest\"><figcaption><bdi>", out);
    html_put(out, title, 2 * LONGEST_NAME);
    fputs("</bdi></figcaption>", out);
    plot_forest(out, &plot);
    figure_end(out);
}
