#include "judge/margin_verdict.h"

#include "judge/thresholds.h"
#include "judge/weight_verdict.h"

#include <stdio.h>

const Margin *margins_furthest(const Margins *margins) {
    const Margin *furthest = margins->of;
    for (const Margin *margin = furthest; margin < margins->of + margins->count; margin++)
        furthest = (float)margin->gap > (float)furthest->gap ? margin : furthest;
    return furthest;
}

static Grade check_margins(const Margins *margins, Verdict *verdict) {
    const Margin *furthest = margins_furthest(margins);
    if (furthest->gap == 0)
        return verdict_add(verdict, GRADE_GOOD, "Margins", "The weights meet %s%s exactly.",
                           margins->count > 1 ? "all " : "it",
                           margins->count > 1 ? text_count(margins->count).text : "");
    return verdict_add(verdict, grade_at_most(furthest->gap, MET_GAP, TOLERABLE_GAP), "Margins",
                       "%s The furthest is that of %s, off by %s deviations.",
                       margins->is_regularised
                           ? "They gave way to " CODE("--min-ess") "."
                           : "No weights can meet them all, so these come as near as they can.",
                       verdict_name(furthest->column).text, text_figure(furthest->gap).text);
}

Verdict verdict_of_margins(const Margins *margins, const Diagnosis *diagnosis,
                           GraveWarnings warnings) {
    Verdict verdict = {0};
    const Grade met = check_margins(margins, &verdict);
    const double size = diagnosis->weights.effective_size;
    const Grade rows = verdict_add(
        &verdict,
        grade_capped(grade_effective_rows(size, diagnosis->train_rows, INFINITY),
                     met == GRADE_GOOD && size >= FEW_ROWS ? GRADE_CAUTION : GRADE_POOR),
        "Effective sample size",
        "The weighted rows are worth %s equal ones, %s of the %s before weighting. Below 20%%, "
        "estimates get noisy.",
        text_count(llrint(size)).text, text_percent(size / diagnosis->train_rows).text,
        text_count(llrint(diagnosis->train_rows)).text);
    check_warnings(warnings, &verdict);
    verdict_add(&verdict, GRADE_NOTE, "What is not checked",
                "Margins say nothing of other columns, of a number’s spread, or of how columns go "
                "together. A table of the population, in " CODE("--test") ", would.");
    if (rows != GRADE_GOOD)
        verdict_add(&verdict, GRADE_NOTE, ADVICE_TITLE,
                    "Merging small levels, or " CODE("--min-ess 0.2") ", steadies the weights.");
    verdict.headline = verdict.grade == GRADE_POOR ? "Do not rely on these weights."
                       : met != GRADE_GOOD         ? "The weights meet the margins only in part."
                       : rows != GRADE_GOOD
                           ? "The weights meet the margins, but use them with care."
                           : "The weights meet the margins.";
    return verdict;
}

ShortText margin_text(const Margin *margin, double figure) {
    ShortText out;
    snprintf(out.text, sizeof out.text, margin->level ? "%.2f%%" : "%.5g",
             margin->level ? 100 * figure : figure);
    return out;
}
