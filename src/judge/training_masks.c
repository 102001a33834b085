// Whether the training rows are given the test rows' missing cells.
#include "judge/training_checks.h"

#include <math.h>
#include <stdio.h>

// Gaps between missing rates.
static const double close_rates = 0.05, tolerable_rates = 0.15;

// How far masks are from the test table's rate. They cannot fill a cell in, so they have done all
// they can where the training table lacks more.
static double rate_gap(MissingRate rate) {
    return rate.masked < rate.test ? rate.masked - rate.test
                                   : rate.masked - fmax(rate.test, rate.train);
}

// A learned masker also hides values that the test table lacks. A model is meant to gain by that,
// so it is allowed more. Masks that follow similar rows rightly give other kinds of row another
// rate.
static void check_gap(MissingRate rate, double limit, const TrainPlan *plan, Verdict *verdict) {
    const MaskerPlan *masker = &plan->masker;
    const bool has_model = plan_has_model(plan);
    const bool follows_rows = masker->kind == MASKER_PATTERN || masker->group_column != NO_GROUPS;
    const double size = fabs(rate_gap(rate)), wider = limit + tolerable_rates - close_rates;
    const bool is_excess = rate.masked > rate.test;
    const double good = is_excess && has_model ? wider : limit;
    // A model is graded by its fit, and masks that hide too little are no worse than none.
    const bool may_be_poor = !is_excess && !has_model && masker->kind != MASKER_ERASE;
    const Grade grade = grade_at_most(size, good, may_be_poor ? wider : 1);
    char where[sizeof(MarkedName) + 32] = "Of all pixels,";
    if (rate.column)
        snprintf(where, sizeof where, "The widest gap is in %s:", verdict_name(rate.column).text);
    verdict_add(verdict, follows_rows ? GRADE_GOOD : grade, "Missing rates",
                "%s %s are missing after masking, and %s in the test table. Up to %.0f points %s "
                "is a match.%s",
                where, text_percent(rate.masked).text, text_percent(rate.test).text, 100 * good,
                is_excess ? "more" : "less",
                follows_rows && size > good
                    ? " The tables hold other kinds of row, and the masks follow each kind."
                : rate.train > rate.test + good
                    ? " The training table already lacked more, and masks cannot fill a cell in."
                    : "");
}

// A column that is hidden too little matters more than one that is further off the other way.
static MissingRate worst_column(const MissingRates *rates, double limit) {
    MissingRate shortest = rates->of[0], furthest = rates->of[0];
    for (const MissingRate *rate = rates->of; rate && rate < rates->of + rates->count; rate++) {
        if (rate_gap(*rate) < rate_gap(shortest))
            shortest = *rate;
        if (fabs(rate_gap(*rate)) >= fabs(rate_gap(furthest)))
            furthest = *rate;
    }
    return -rate_gap(shortest) > limit ? shortest : furthest;
}

void check_lack_of_masks(TrainingFacts facts, Verdict *verdict) {
    const Patterns *patterns = &facts.plan->masker.patterns;
    int most = 0;
    for (int h = 0; h < patterns->count; h++)
        most = patterns->rates[h].hidden_share > patterns->rates[most].hidden_share ? h : most;
    if (patterns->count == 0 || patterns->rates[most].hidden_share <= close_rates)
        return;
    const int c = patterns->columns[most];
    verdict_add(verdict, GRADE_CAUTION, "Missing rates",
                "%s is missing in %s of the test rows and %s of the training rows, and this method "
                "does not mask. " CODE("--method auto") " would.",
                verdict_name(facts.data->layout.columns[c].name).text,
                text_percent(facts.data->test_missing[c]).text,
                text_percent(facts.data->train_missing[c]).text);
}

void check_masks(TrainingFacts facts, int64_t masked_rows, Verdict *verdict) {
    const MissingRates *rates = &facts.outcome->missing;
    const bool has_images = layout_is_image(&facts.data->layout);
    // The allowance for chance is two standard errors of a gap between rates, at their largest.
    const double noise =
        sqrt(1 / (double)masked_rows + 1 / (double)facts.data->test.matrix.rows.total);
    const double limit = fmax(close_rates, round(100 * noise) / 100);
    if (rates->overall.masked == 0 && rates->overall.test == 0)
        verdict_add(verdict, GRADE_NOTE, "Missing rates",
                    "The test table has no missing cells, and none were hidden.");
    else if (has_images && rates->overall.test == 0)
        verdict_add(verdict, GRADE_NOTE, "Missing rates",
                    "The masks hide %s of the pixels. No test pixel is marked as missing, so judge "
                    "them by the images.",
                    text_percent(rates->overall.masked).text);
    else
        check_gap(has_images ? rates->overall : worst_column(rates, limit), limit, facts.plan,
                  verdict);
}

Verdict verdict_of_mask(TrainingFacts facts, int64_t rows_written) {
    static const char *const headlines[] = {
        [GRADE_NOTE] = "The test table has no missing cells for the masks to match.",
        [GRADE_GOOD] = "The masked copies lack the cells that the test rows lack.",
        [GRADE_CAUTION] = "The masked copies’ missing rates differ from the test table’s.",
        [GRADE_POOR] = "The masks hide too little to match the test table."};
    Verdict verdict = {0};
    check_masks(facts, rows_written, &verdict);
    verdict.headline = headlines[verdict.checks[0].grade];
    if (facts.columns)
        note_columns(facts.columns, &verdict);
    check_warnings(facts.warnings, &verdict);
    return verdict;
}
