#include "commands/kmm/part_views.h"

#include "commands/kmm/study_views.h"
#include "commands/shared/summary.h"
#include "report/page.h"

#include <limits.h>

enum { MAX_FORESTS = 6 };

static json_t *arm_to_json(const TreatmentArm *arm) {
    return json_pack("{s:o, s:I, s:o, s:b}", "level", json_text(arm->level), "rows",
                     (json_int_t)arm->rows, "ess", json_number(arm->effective_rows), "is_weighted",
                     arm->is_weighted);
}

// The one arm that is called treated, or -1.
static int treated_arm(const Treatment *treatment) {
    for (int a = TREATED; a < treatment->count; a++)
        if (!has_many_arms(treatment) || !treatment->of[a].is_weighted)
            return a;
    return -1;
}

json_t *treatment_to_json(const KmmResult *result) {
    const Treatment *treatment = &result->treatment;
    const int treated = treated_arm(treatment);
    json_t *arms = json_array();
    for (const TreatmentArm *arm = treatment->of; arm < treatment->of + treatment->count; arm++) {
        json_t *object = arm_to_json(arm);
        if (arm->brief)
            brief_add_to_json(arm->brief, result->judged.encoder, object);
        json_array_append_new(arms, object);
    }
    return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "column", json_text(treatment->column),
                     "estimand", text_choice(ESTIMAND_NAMES, treatment->estimand).text, "treated",
                     treated < 0 ? json_null() : arm_to_json(&treatment->of[treated]), "control",
                     arm_to_json(&treatment->of[CONTROL]), "arms", arms, "shown",
                     json_text(treatment->of[treatment->shown].level));
}

static void print_arm(const Treatment *treatment, int a) {
    const TreatmentArm *arm = &treatment->of[a];
    printf("%-9s ", a == CONTROL ? "Controls:" : a == treated_arm(treatment) ? "Treated:" : "Arm:");
    print_name(treatment->column, INT_MAX);
    fputs(" = ", stdout);
    print_name(arm->level, INT_MAX);
    printf(", %s rows", text_count(arm->rows).text);
    if (arm->is_weighted)
        printf(", weighted to an effective %s", text_count(llrint(arm->effective_rows)).text);
    if (arm->brief)
        printf(": %s", grade_name((Grade)arm->brief->grade).text);
    putchar('\n');
}

void print_treatment(const KmmResult *result) {
    const Treatment *treatment = &result->treatment;
    for (int a = 1; a <= treatment->count; a++)
        print_arm(treatment, a % treatment->count);
}

static bool is_same_figure(const Estimate *a, const Estimate *b) {
    return a->outcome == b->outcome &&
           (a->quantile == b->quantile || (isnan(a->quantile) && isnan(b->quantile)));
}

void print_arm_means(const KmmResult *result) {
    const Estimates *estimates = &result->estimates;
    if (!has_many_arms(&result->treatment) || estimates->mean_count == 0)
        return;
    printf("\nWhat %s would have under each arm\n", estimand_rows(result->treatment.estimand));
    print_label("outcome: arm", "", "");
    printf(" %10s %10s %10s  %s\n", "unweighted", "estimate", "std. error", "95% interval");
    for (const Estimate *e = estimates->means; e < estimates->means + estimates->mean_count; e++) {
        print_label(estimate_title(e, NULL).text, ": ", e->arm);
        printf(" %10s %10s %10s  %s to %s\n", estimate_text(e, e->unweighted, false).text,
               estimate_text(e, e->value, false).text, estimate_text(e, e->se, false).text,
               estimate_text(e, e->interval.low, false).text,
               estimate_text(e, e->interval.high, false).text);
    }
}

void section_arm_estimates(FILE *out, const KmmResult *result) {
    const Treatment *treatment = &result->treatment;
    const Estimate *const means = result->estimates.means;
    const int count = result->estimates.mean_count;
    if (!has_many_arms(treatment) || count == 0)
        return;
    section_begin(out, "The arms side by side",
                  "What %s would have under each arm. The dashed line is at the controls’ "
                  "estimate, and a sign marks an arm whose weights call for care.",
                  estimand_rows(treatment->estimand));
    int figures = 0;
    for (const Estimate *control = means; control < means + count; control++) {
        if (control->arm_index != CONTROL || figures++ >= MAX_FORESTS)
            continue;
        ForestRow rows[MAX_ARMS];
        ForestPlot plot = {.rows = rows, .rule = control->value};
        for (const Estimate *e = means; e < means + count && plot.count < MAX_ARMS; e++)
            if (is_same_figure(e, control))
                rows[plot.count++] =
                    forest_row(e->arm, e, false, treatment->of[e->arm_index].brief);
        put_forest(out, estimate_title(control, NULL).text, control, plot);
    }
    put_left_out(out, MAX_FORESTS, figures);
    section_end(out);
}

static void tiles_of_two_arms(FILE *out, const Treatment *treatment) {
    fputs("<dl class=\"tiles\">", out);
    for (int a = TREATED; a >= CONTROL; a--) {
        const TreatmentArm *arm = &treatment->of[a];
        fprintf(out,
                "<div><dt>%s, with <bdi>%s</bdi> = <bdi>%s</bdi></dt><dd>%s</dd></div>"
                "<div><dt>Effective %s</dt><dd>%s</dd></div>",
                a == TREATED ? "Treated" : "Controls", html_name(treatment->column).text,
                html_name(arm->level).text, text_count(arm->rows).text,
                a == TREATED ? "treated rows" : "controls",
                text_count(llrint(arm->effective_rows)).text);
    }
    fputs("</dl>\n", out);
}

static void put_arms_table(FILE *out, const Treatment *treatment) {
    fprintf(out,
            "<figure class=\"wide\"><table class=\"numbers\"><tr><th><bdi>%s</bdi></th>"
            "<th>Rows</th>" BRIEF_HEADINGS "</tr>\n",
            html_name(treatment->column).text);
    for (const TreatmentArm *arm = treatment->of; arm < treatment->of + treatment->count; arm++) {
        fprintf(out, "<tr><th scope=\"row\"><bdi>%s</bdi>%s</th><td>%s</td>",
                html_name(arm->level).text, arm == treatment->of ? " (control)" : "",
                text_count(arm->rows).text);
        if (arm->brief)
            brief_put_cells(out, arm->brief);
        else
            fprintf(out,
                    "<td>%s</td><td class=\"extra\"></td><td class=\"words\">the target</td>"
                    "<td class=\"extra\"></td>",
                    text_count(llrint(arm->effective_rows)).text);
        fputs("</tr>\n", out);
    }
    fputs("</table>", out);
    figure_end(out);
}

void section_arms(FILE *out, const KmmResult *result) {
    const Treatment *treatment = &result->treatment;
    const TreatmentArm *const end = treatment->of + treatment->count;
    if (!has_many_arms(treatment)) {
        tiles_of_two_arms(out, treatment);
        return;
    }
    section_begin(out, "Balance in each arm",
                  "Each arm is weighted to resemble %s. The plots have its most shifted columns, "
                  "and the dashed line is the usual limit. The sections on columns that follow are "
                  "of the least balanced arm, <bdi class=\"name\">%s</bdi>.",
                  estimand_rows(treatment->estimand),
                  html_name(treatment->of[treatment->shown].level).text);
    put_arms_table(out, treatment);
    double longest = 0;
    for (const TreatmentArm *arm = treatment->of; arm < end; arm++)
        longest = fmax(longest, arm->brief ? brief_largest_shift(arm->brief) : 0);
    for (const TreatmentArm *arm = treatment->of; arm < end; arm++)
        if (arm->brief)
            brief_plot_balance(out, arm->level, arm->brief, result->judged.encoder, longest);
    section_end(out);
}
