#include "judge/table_verdicts.h"

static const double SIGNIFICANCE = 0.05, POOR_TEST_COVERAGE = 0.8;

// Two samples of one distribution have a mean biased MMD² of less than half of this.
static double chance_mmd2(const KmmPlan *plan, Mismatch mismatch) {
    return 2 * (double)plan->bandwidths.count *
           (1.0 / mismatch.train_rows + 1.0 / mismatch.test_rows);
}

static void check_mismatch(Mismatch mismatch, double chance, Verdict *verdict) {
    const double before = mismatch.before, after = mismatch.after;
    const bool is_chance = after > 0.2 * before && after <= chance;
    verdict_add(
        verdict, is_chance ? GRADE_GOOD : grade_at_most(after, 0.2 * before, 0.5 * before),
        "All columns together", "MMD², the distance between the tables, went from %s to %s%s",
        text_figure(before).text, text_figure(after).text,
        is_chance ? ", which chance alone could give." : ". At most a fifth should be left.");
}

static void check_effective_size(double size, int64_t rows, Verdict *verdict) {
    const double share = size / (double)rows;
    verdict_add(
        verdict,
        share >= 0.2                    ? GRADE_GOOD
        : share >= 0.05 || size >= 1000 ? GRADE_CAUTION
                                        : GRADE_POOR,
        "Effective sample size",
        "The weighted rows are worth %s equal ones, %s of the table. Below 20%%, models get noisy.",
        text_count(llrint(size)).text, text_percent(share).text);
}

static void check_overlap(const KmmPlan *plan, Support support, Verdict *verdict) {
    const double outside = fmax(support.share_outside, support.share_remote);
    const double limit = support_limit((double)plan->n_train, (double)plan->n_test);
    verdict_add(verdict, grade_at_most(outside, limit, limit + 0.2), "Overlap",
                "%s of the test rows lie where there are no training rows, beyond any weights’ "
                "reach. Up to %s passes.",
                text_percent(outside).text, text_percent(limit).text);
}

Verdict verdict_of_kmm(const KmmPlan *plan, const Diagnosis *diagnosis, size_t warnings) {
    const ColumnShifts *columns = &diagnosis->columns;
    const double chance = chance_mmd2(plan, diagnosis->mismatch);
    Verdict verdict = {0};
    const Grade balance = check_balance(columns, GRADE_POOR, &verdict);
    check_mismatch(diagnosis->mismatch, chance, &verdict);
    check_effective_size(diagnosis->weights.effective_size, plan->n_train, &verdict);
    check_overlap(plan, diagnosis->support, &verdict);
    check_warnings(warnings, &verdict);
    const bool were_alike =
        diagnosis->mismatch.before <= chance && columns_over_limit(columns, false) == 0;
    if (verdict.grade == GRADE_POOR)
        verdict.headline = "Do not rely on these weights.";
    else if (were_alike)
        verdict.headline = "The tables were already alike, so weights have little to correct.";
    else if (verdict.grade == GRADE_GOOD)
        verdict.headline = "The weights make the training rows resemble the test rows.";
    else if (balance == GRADE_GOOD)
        verdict.headline = "The weights balance the columns, but use them with care.";
    else
        verdict.headline = "The weights correct only part of the shift.";
    return verdict;
}

TestFinding test_finding(const PermutationTest *test) {
    return test_resolution(test) > SIGNIFICANCE ? TEST_CANNOT_TELL
           : test->p_combined <= SIGNIFICANCE   ? TEST_FINDS_SHIFT
                                                : TEST_FINDS_NOTHING;
}

void warn_about_test_coverage(const Job *job, double coverage) {
    if (coverage < POOR_TEST_COVERAGE)
        job_warn(job,
                 "the landmarks cover only %.0f%% of the kernel, so part of the shift may be "
                 "missed; raise --landmarks",
                 100 * coverage);
}

static void check_test(double mmd2, const PermutationTest *test, bool is_weighted,
                       Verdict *verdict) {
    const TestFinding finding = test_finding(test);
    if (finding == TEST_CANNOT_TELL)
        verdict_add(
            verdict, GRADE_NOTE, "All columns together", "MMD² is %s. %s", text_figure(mmd2).text,
            is_weighted
                ? "Fitted weights rule out a test of it; compare it with a run without them."
                : "To test whether that could be chance, use " CODE("--permutations 999") ".");
    else
        verdict_add(verdict, finding == TEST_FINDS_SHIFT ? GRADE_CAUTION : GRADE_GOOD,
                    "All columns together",
                    "MMD² is %s, with p = %s from %s permutations. A p of 0.05 or less is evidence "
                    "of a shift.",
                    text_figure(mmd2).text, text_figure(test->p_combined).text,
                    text_count(test->count).text);
}

Verdict verdict_of_mmd(double mmd2, const PermutationTest *test, const ColumnShifts *columns,
                       size_t warnings) {
    Verdict verdict = {0};
    check_test(mmd2, test, columns->is_weighted, &verdict);
    const bool has_shifted_column = check_balance(columns, GRADE_CAUTION, &verdict) != GRADE_GOOD;
    check_warnings(warnings, &verdict);
    if (columns->is_weighted)
        verdict.headline = has_shifted_column ? "The tables still differ after weighting."
                                              : "After weighting, the columns are balanced.";
    else if (test_finding(test) == TEST_FINDS_SHIFT)
        verdict.headline = has_shifted_column
                               ? "The tables differ."
                               : "The tables differ, though no column’s mean has moved much.";
    else if (test_finding(test) == TEST_FINDS_NOTHING)
        verdict.headline = has_shifted_column
                               ? "The test finds no shift overall, but some columns have moved."
                               : "There is no evidence that the tables differ.";
    else
        verdict.headline = has_shifted_column
                               ? "Some columns have shifted."
                               : "No column’s mean has moved much; other shifts were not tested.";
    return verdict;
}
