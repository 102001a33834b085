// The verdicts of kmm and mmd.
#include "judge/diagnostics.h"
#include "judge/verdict.h"
#include "report/html.h"

#include <math.h>

static const double significance = 0.05;

// Two samples of one distribution have a mean biased MMD² of less than half of this.
static double chance_mmd2(const json_t *summary) {
    const json_t *rows = json_object_get(summary, "mmd2_rows");
    return 2 * (double)json_array_size(json_object_get(summary, "sigma")) *
           (1 / json_number_at(rows, "train") + 1 / json_number_at(rows, "test"));
}

static void check_mismatch(const json_t *summary, Verdict *verdict) {
    const double before = json_number_at(summary, "mmd2_before");
    const double after = json_number_at(summary, "mmd2_after"), chance = chance_mmd2(summary);
    const bool is_chance = after > 0.2 * before && after <= chance;
    verdict_add(
        verdict, is_chance ? GRADE_GOOD : grade_at_most(after, 0.2 * before, 0.5 * before),
        "All columns together", "MMD², the distance between the tables, went from %s to %s%s",
        text_figure(before).text, text_figure(after).text,
        is_chance ? ", which chance alone could give." : ". At most a fifth should be left.");
}

static void check_effective_size(const json_t *summary, Verdict *verdict) {
    const double size = json_number_at(summary, "ess");
    const double share = size / json_number_at(summary, "n_train");
    verdict_add(
        verdict,
        share >= 0.2                    ? GRADE_GOOD
        : share >= 0.05 || size >= 1000 ? GRADE_CAUTION
                                        : GRADE_POOR,
        "Effective sample size",
        "The weighted rows are worth %s equal ones, %s of the table. Below 20%%, models get noisy.",
        text_count_at(summary, "ess").text, text_percent(share).text);
}

static void check_overlap(const json_t *summary, Verdict *verdict) {
    const json_t *support = json_object_get(summary, "support");
    const double outside = fmax(json_number_at(support, "share_outside_range"),
                                json_number_at(support, "share_remote"));
    const double limit =
        support_limit(json_number_at(summary, "n_train"), json_number_at(summary, "n_test"));
    verdict_add(verdict, grade_at_most(outside, limit, limit + 0.2), "Overlap",
                "%s of the test rows lie where there are no training rows, beyond any weights’ "
                "reach. Up to %s passes.",
                text_percent(outside).text, text_percent(limit).text);
}

void verdict_of_kmm(const json_t *summary, Verdict *verdict) {
    const json_t *columns = json_object_get(summary, "columns");
    *verdict = (Verdict){0};
    const Grade balance = check_balance(summary, columns, GRADE_POOR, verdict);
    check_mismatch(summary, verdict);
    check_effective_size(summary, verdict);
    check_overlap(summary, verdict);
    check_warnings(summary, verdict);
    const bool were_alike =
        json_number_at(summary, "mmd2_before") <= chance_mmd2(summary) &&
        json_number_at(json_array_get(columns, 0), "shift") <= balance_limit(summary);
    if (verdict->grade == GRADE_POOR)
        verdict->headline = "Do not rely on these weights.";
    else if (were_alike)
        verdict->headline = "The tables were already alike, so weights have little to correct.";
    else if (verdict->grade == GRADE_GOOD)
        verdict->headline = "The weights make the training rows resemble the test rows.";
    else if (balance == GRADE_GOOD)
        verdict->headline = "The weights balance the columns, but use them with care.";
    else
        verdict->headline = "The weights correct only part of the shift.";
}

// GRADE_NOTE when there was no test that could find a shift.
static Grade check_permutations(const json_t *summary, Verdict *verdict) {
    const double p_value = json_number_at(summary, "p_value");
    const ShortText mmd2 = text_figure(json_number_at(summary, "mmd2"));
    if (!(json_number_at(summary, "p_resolution") <= significance)) {
        verdict_add(
            verdict, GRADE_NOTE, "All columns together", "MMD² is %s. %s", mmd2.text,
            json_is_true(json_object_get(summary, "weighted"))
                ? "Fitted weights rule out a test of it; compare it with a run without them."
                : "To test whether that could be chance, use <code>--permutations 999</code>.");
        return GRADE_NOTE;
    }
    const Grade grade = p_value <= significance ? GRADE_CAUTION : GRADE_GOOD;
    verdict_add(
        verdict, grade, "All columns together",
        "MMD² is %s, with p = %s from %s permutations. A p of 0.05 or less is evidence of a shift.",
        mmd2.text, text_figure(p_value).text, text_count_at(summary, "permutations").text);
    return grade;
}

void verdict_of_mmd(const json_t *summary, Verdict *verdict) {
    *verdict = (Verdict){0};
    const Grade test = check_permutations(summary, verdict);
    const bool has_shifted_column = check_balance(summary, json_object_get(summary, "columns"),
                                                  GRADE_CAUTION, verdict) != GRADE_GOOD;
    check_warnings(summary, verdict);
    if (json_is_true(json_object_get(summary, "weighted")))
        verdict->headline = has_shifted_column ? "The tables still differ after weighting."
                                               : "After weighting, the columns are balanced.";
    else if (test == GRADE_CAUTION)
        verdict->headline = has_shifted_column
                                ? "The tables differ."
                                : "The tables differ, though no column’s mean has moved much.";
    else if (test == GRADE_GOOD)
        verdict->headline = has_shifted_column
                                ? "The test finds no shift overall, but some columns have moved."
                                : "There is no evidence that the tables differ.";
    else
        verdict->headline = has_shifted_column
                                ? "Some columns have shifted."
                                : "No column’s mean has moved much; other shifts were not tested.";
}
