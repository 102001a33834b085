#include "judge/table_verdicts.h"

#include "judge/column_checks.h"
#include "judge/weight_verdict.h"

static const double SIGNIFICANCE = 0.05, POOR_TEST_COVERAGE = 0.8;

TestFinding test_finding(const PermutationTest *test) {
    if (test_resolution(test) > SIGNIFICANCE)
        return TEST_CANNOT_TELL;
    if (test->p_combined <= SIGNIFICANCE)
        return TEST_FINDS_SHIFT;
    return test->cluster_resolution > SIGNIFICANCE ? TEST_HAS_FEW_CLUSTERS : TEST_FINDS_NOTHING;
}

void warn_about_test_coverage(const Job *job, double coverage) {
    if (coverage < POOR_TEST_COVERAGE)
        job_warn(job,
                 "the landmarks cover only %.0f%% of the kernel, so part of the shift may be "
                 "missed; raise --landmarks",
                 100 * coverage);
}

static void check_test(double mmd2, const PermutationTest *test, Verdict *verdict) {
    const TestFinding finding = test_finding(test);
    if (finding == TEST_CANNOT_TELL)
        verdict_add(
            verdict, GRADE_NOTE, "All columns together",
            "MMD² is %s. To test whether that could be chance, use " CODE("--permutations 999") ".",
            text_figure(mmd2).text);
    else if (finding == TEST_HAS_FEW_CLUSTERS)
        verdict_add(verdict, GRADE_NOTE, "All columns together",
                    "MMD² is %s, with p = %s. The clusters are too few to tell any shift from "
                    "chance at the 5%% level.",
                    text_figure(mmd2).text, text_figure(test->p_combined).text);
    else
        verdict_add(
            verdict, finding == TEST_FINDS_SHIFT ? GRADE_CAUTION : GRADE_GOOD,
            "All columns together",
            "MMD² is %s, with p = %s from %s permutations%s. A p of 0.05 or less is evidence "
            "of a shift.",
            text_figure(mmd2).text, text_figure(test->p_combined).text,
            text_count(test->count).text, test_deals_rows(test) ? "" : " of whole clusters");
}

// A shift is no fault of the run, so only one that no weights could correct is poor.
Verdict verdict_of_shift(double mmd2, const PermutationTest *test, const Diagnosis *diagnosis,
                         GraveWarnings warnings) {
    Verdict verdict = {0};
    check_test(mmd2, test, &verdict);
    const Grade columns = check_columns(&diagnosis->columns, GRADE_CAUTION, &verdict);
    const Grade overlap = check_overlap(diagnosis, &verdict);
    const bool has_shifted_column = grade_worse(columns, overlap) != GRADE_GOOD;
    check_warnings(warnings, &verdict);
    if (overlap == GRADE_POOR)
        verdict.headline = "The tables differ, and many test rows have no training rows like them.";
    else if (test_finding(test) == TEST_FINDS_SHIFT)
        verdict.headline = has_shifted_column
                               ? "The tables differ."
                               : "The tables differ, though no column has moved much.";
    else if (test_finding(test) == TEST_FINDS_NOTHING)
        verdict.headline = has_shifted_column
                               ? "The test finds no shift overall, but some columns have moved."
                               : "There is no evidence that the tables differ.";
    else
        verdict.headline = has_shifted_column
                               ? "Some columns have shifted."
                               : "No column has moved much; other shifts were not tested.";
    return verdict;
}
