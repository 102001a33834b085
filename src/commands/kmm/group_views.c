#include "commands/kmm/part_views.h"

#include "base/top_items.h"
#include "commands/kmm/study_views.h"
#include "commands/shared/summary.h"
#include "report/page.h"

#include <limits.h>

enum { MAX_SHOWN_GROUPS = 60, MAX_PRINTED_GROUPS = 24, MAX_FIGURES = 6, MAX_PRINTED_FIGURES = 3 };

static json_t *arm_sizes_to_json(const Treatment *treatment, const Group *group) {
    json_t *arms = json_array();
    for (int a = 0; a < treatment->count; a++)
        json_array_append_new(
            arms, json_pack("{s:o, s:I, s:o}", "level", json_text(treatment->of[a].level), "rows",
                            (json_int_t)group->rows[a], "ess",
                            json_number(group->result ? group->result->effective_rows[a] : NAN)));
    return json_pack("{s:o}", "arms", arms);
}

static json_t *verdict_of_unweighed(const Group *group) {
    char headline[BRIEF_TEXT_BYTES + 64];
    snprintf(headline, sizeof headline, "The group has no weights or estimates: %s.",
             group->why_unweighed);
    return json_pack("{s:s, s:o, s:[]}", "grade", grade_name(GRADE_POOR).text, "headline",
                     json_text(headline), "checks");
}

json_t *groups_to_json(const KmmResult *result) {
    const Groups *groups = &result->groups;
    json_t *list = json_array();
    for (const Group *group = groups->of; group < groups->of + groups->count; group++) {
        const GroupResult *found = group->result;
        const Estimates *estimates = found ? &found->estimates : &(Estimates){0};
        json_t *object = json_pack("{s:o, s:I, s:I, s:b, s:o, s:o}", "name", json_text(group->name),
                                   "n_train", (json_int_t)group->n_train, "n_test",
                                   (json_int_t)group->n_test, "is_weighted", found != NULL, "ess",
                                   json_number(found ? found->brief.effective_rows : NAN),
                                   "estimates", estimates_to_json(estimates));
        if (found)
            brief_add_to_json(&found->brief, &groups->encoder, object);
        else
            json_object_set_new(object, "verdict", verdict_of_unweighed(group));
        if (result->treatment.column) {
            json_object_set_new(object, "arms", arm_means_to_json(estimates));
            json_object_set_new(object, "treatment", arm_sizes_to_json(&result->treatment, group));
        }
        json_array_append_new(list, object);
    }
    return list;
}

typedef struct {
    int count;
    const Group *of[MAX_SHOWN_GROUPS];
} Shown;

static int64_t size_of(const Group *group) {
    return group->n_train + group->n_test;
}

// The largest, in the order of their names.
static Shown choose_shown(const Groups *groups, int most, bool needs_result) {
    Shown shown = {0};
    for (const Group *group = groups->of; group < groups->of + groups->count; group++) {
        if (needs_result && !group->result)
            continue;
        if (shown.count == most) {
            int least = 0;
            for (int i = 1; i < most; i++)
                least = size_of(shown.of[i]) <= size_of(shown.of[least]) ? i : least;
            if (size_of(group) <= size_of(shown.of[least]))
                continue;
            for (shown.count--; least < shown.count; least++)
                shown.of[least] = shown.of[least + 1];
        }
        shown.of[shown.count++] = group;
    }
    return shown;
}

static const Estimate *twin_in(const Group *group, const Estimate *overall) {
    const Estimates *estimates = &group->result->estimates;
    for (const Estimate *e = estimates->of; e < estimates->of + estimates->count; e++)
        if (e->outcome == overall->outcome && e->arm_index == overall->arm_index &&
            (e->quantile == overall->quantile || (isnan(e->quantile) && isnan(overall->quantile))))
            return e;
    return NULL;
}

static EstimateTitle title_of(const KmmResult *result, const Estimate *overall) {
    const Treatment *treatment = &result->treatment;
    return estimate_title(overall, treatment->column ? treatment->of[CONTROL].level : NULL);
}

// What n_train and n_test count.
static const char *heading_of(const Treatment *treatment, int side, bool is_capital) {
    static const char *const words[][2] = {
        {"train", "Train"}, {"test", "Test"}, {"controls", "Controls"}, {"treated", "Treated"}};
    return words[treatment->column ? 2 + (side != side_of_arm(treatment, CONTROL)) : side]
                [is_capital];
}

static void print_group_estimates(const KmmResult *result, const Estimate *overall) {
    const Shown shown = choose_shown(&result->groups, MAX_PRINTED_GROUPS, true);
    const bool is_effect = result->estimates.are_effects;
    putchar('\n');
    print_name(title_of(result, overall).text, INT_MAX);
    printf(", in each group\n");
    print_label(result->groups.key.column, "", "");
    printf(" %10s %10s %10s  %s\n", "unweighted", "estimate", "std. error", "95% interval");
    for (int i = 0; i < shown.count; i++) {
        const Estimate *e = twin_in(shown.of[i], overall);
        if (!e)
            continue;
        print_label(shown.of[i]->name, "", "");
        printf(" %10s %10s %10s  %s to %s\n", estimate_text(e, e->unweighted, is_effect).text,
               estimate_text(e, e->value, is_effect).text, estimate_text(e, e->se, false).text,
               estimate_text(e, e->interval.low, is_effect).text,
               estimate_text(e, e->interval.high, is_effect).text);
    }
}

static void print_group(const Group *group) {
    print_label(group->name, "", "");
    printf(" %10s %10s ", text_count(group->n_train).text, text_count(group->n_test).text);
    if (!group->result) {
        printf("%10s  none: ", "-");
        print_name(group->why_unweighed, INT_MAX);
        putchar('\n');
        return;
    }
    const Brief *brief = &group->result->brief;
    BriefLine line = {0};
    const bool has_reason = brief_next(brief, &line) && line.title[0];
    printf("%10s  %s%s%s\n", text_count(llrint(brief->effective_rows)).text,
           grade_name((Grade)brief->grade).text, has_reason ? ": " : "",
           has_reason ? line.title : "");
    for (line = (BriefLine){0}; brief_next(brief, &line);)
        if (!line.title[0])
            print_wrapped(0, 6, 96, line.text);
}

void print_groups(const KmmResult *result) {
    const Groups *groups = &result->groups;
    if (groups->count == 0)
        return;
    const Shown shown = choose_shown(groups, MAX_PRINTED_GROUPS, false);
    printf("\nGroups, each weighed by itself\n");
    print_label(groups->key.column, "", "");
    printf(" %10s %10s %10s  %s\n", heading_of(&result->treatment, 0, false),
           heading_of(&result->treatment, 1, false), "effective", "verdict");
    for (int i = 0; i < shown.count; i++)
        print_group(shown.of[i]);
    if (shown.count < groups->count)
        printf("  and %s more that are no larger, which --json lists\n",
               text_count(groups->count - shown.count).text);
    const int figures = groups->weighed_count > 0 ? result->estimates.count : 0;
    for (int k = 0; k < figures && k < MAX_PRINTED_FIGURES; k++)
        print_group_estimates(result, &result->estimates.of[k]);
    if (figures > MAX_PRINTED_FIGURES)
        printf("  --json lists the groups' other %s estimates\n",
               text_count(figures - MAX_PRINTED_FIGURES).text);
}

void section_group_estimates(FILE *out, const KmmResult *result) {
    const Estimates *overall = &result->estimates;
    if (result->groups.weighed_count == 0 || overall->count == 0)
        return;
    const Shown shown = choose_shown(&result->groups, MAX_SHOWN_GROUPS, true);
    section_begin(out, overall->are_effects ? "Effects by group" : "Estimates by group",
                  "Each group of <bdi class=\"name\">%s</bdi> is weighed and estimated from its "
                  "own rows. The dashed line is %s, and a sign marks a group whose verdict is not "
                  "good.%s",
                  html_name(result->groups.key.column).text,
                  overall->are_effects ? "0" : "the estimate for all rows",
                  shown.count < result->groups.weighed_count ? " Only the largest are drawn." : "");
    for (int k = 0; k < overall->count && k < MAX_FIGURES; k++) {
        const Estimate *all = &overall->of[k];
        ForestRow rows[MAX_SHOWN_GROUPS + 1];
        ForestPlot plot = {.rows = rows, .rule = overall->are_effects ? 0 : all->value};
        for (int i = 0; i < shown.count; i++) {
            const Estimate *e = twin_in(shown.of[i], all);
            if (e)
                rows[plot.count++] = forest_row(shown.of[i]->name, e, overall->are_effects,
                                                &shown.of[i]->result->brief);
        }
        rows[plot.count] = forest_row("All rows", all, overall->are_effects, NULL);
        rows[plot.count++].is_summary = true;
        put_forest(out, title_of(result, all).text, all, plot);
    }
    put_left_out(out, MAX_FIGURES, overall->count);
    section_end(out);
}

static void put_group(FILE *out, const Group *group) {
    fprintf(out, "<tr><th scope=\"row\"><bdi>%s</bdi></th><td>%s</td><td>%s</td>",
            html_name(group->name).text, text_count(group->n_train).text,
            text_count(group->n_test).text);
    if (group->result) {
        brief_put_cells(out, &group->result->brief);
    } else {
        fputs("<td></td><td class=\"extra\"></td><td class=\"words\">none</td>"
              "<td class=\"extra why\">Not weighed: ",
              out);
        html_put(out, group->why_unweighed, 400);
        fputs(".</td>", out);
    }
    fputs("</tr>\n", out);
}

static void plot_least_balanced(FILE *out, const Groups *groups) {
    TopItems worst = {.max = MAX_FIGURES};
    for (int g = 0; g < groups->count; g++) {
        const GroupResult *found = groups->of[g].result;
        if (found)
            top_items_offer(&worst, g,
                            10 * (double)found->brief.grade + fmin(found->brief.largest_left, 9));
    }
    double longest = 0;
    for (int i = 0; i < worst.count; i++)
        longest = fmax(longest, brief_largest_shift(&groups->of[worst.items[i]].result->brief));
    for (int i = 0; i < worst.count; i++) {
        const Group *group = &groups->of[worst.items[i]];
        brief_plot_balance(out, group->name, &group->result->brief, &groups->encoder, longest);
    }
}

void section_groups(FILE *out, const KmmResult *result) {
    const Groups *groups = &result->groups;
    if (groups->count == 0)
        return;
    const Shown shown = choose_shown(groups, MAX_SHOWN_GROUPS, false);
    section_begin(out, "Balance in each group",
                  "A group gets the same checks as all the rows do. The plots have the most "
                  "shifted columns of the least balanced groups, and the dashed line is the usual "
                  "limit, which a small group may exceed by chance. The sections that follow pool "
                  "the groups.");
    fprintf(out,
            "<figure class=\"wide\"><table class=\"numbers\"><tr><th><bdi>%s</bdi></th><th>%s</th>"
            "<th>%s</th>" BRIEF_HEADINGS "</tr>\n",
            html_name(groups->key.column).text, heading_of(&result->treatment, 0, true),
            heading_of(&result->treatment, 1, true));
    for (int i = 0; i < shown.count; i++)
        put_group(out, shown.of[i]);
    fputs("</table>", out);
    put_left_out(out, shown.count, groups->count);
    figure_end(out);
    plot_least_balanced(out, groups);
    section_end(out);
}
