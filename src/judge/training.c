#include "judge/training.h"

#include <math.h>

// The share of a constant prediction's loss that a model should remove.
static const double min_skill = 0.05;

// In deviations of the target, or in probability moved between classes.
static const double large_move_of_number = 0.15, large_move_of_classes = 0.05;

// The share of rows whose nearest neighbour in the last hidden layer is from their own table.
static const double max_separation = 0.8;

// Gaps between missing rates.
static const double close_rates = 0.05, tolerable_rates = 0.15;

bool is_large_move(const Target *target, const MatchingOutcome *matching) {
    return fabs(matching->evidence.moved) >
           (target_has_classes(target) ? large_move_of_classes : large_move_of_number);
}

static void warn_about_damage(const Job *job, const MatchingOutcome *matching, double lambda) {
    const GuardEvidence *evidence = &matching->evidence;
    char sign[160];
    if (matching->damage == DAMAGE_TO_LOSS)
        snprintf(sign, sizeof sign, "it raised the validation loss from %.3g to %.3g",
                 evidence->reference_loss, evidence->matched_loss);
    else if (matching->damage == DAMAGE_NEEDLESS_MOVE)
        snprintf(sign, sizeof sign,
                 "it moved the predictions by %.2f on the %.0f%% of test rows that training rows "
                 "already cover",
                 evidence->familiar_move, 100 * evidence->familiar_share);
    else
        snprintf(sign, sizeof sign,
                 "it left the two tables' predictions %.2f apart, so their labels really differ",
                 evidence->gap);
    if (matching->backed_off)
        job_warn(job,
                 "matching does damage here: %s. The guard backed off to lambda 0, and the saved "
                 "model is the one without matching; --lambda %g overrides this",
                 sign, lambda);
    else
        job_warn(job, "matching seems to do damage: %s. Without --lambda, the guard would back off",
                 sign);
}

void warn_about_training(const Job *job, const TrainPlan *plan, const Target *target,
                         const TrainOutcome *outcome) {
    const MatchingOutcome *matching = &outcome->matching;
    const HeldOutScore *score = &outcome->validation;
    if (matching->damage != DAMAGE_NONE)
        warn_about_damage(job, matching, plan->lambda);
    else if (is_large_move(target, matching))
        job_warn(job,
                 "matching moved the mean test prediction by %.2f %s. That helps only if the test "
                 "labels are distributed like the training labels; if not, use --weights or "
                 "--lambda 0",
                 matching->evidence.moved,
                 target_has_classes(target) ? "in probability" : "deviations of the target");
    if (score->metrics.rows > 0 && score->loss >= score->constant_loss)
        job_warn(job, "the model predicts the held-out rows no better than a constant does; check "
                      "the columns, or try more --steps or another --learning-rate");
}

static void check_fit(const HeldOutScore *score, Verdict *verdict) {
    const double skill = 1 - score->loss / score->constant_loss;
    if (score->metrics.rows == 0)
        verdict_add(
            verdict, GRADE_CAUTION, "Fit",
            "No labelled rows were held out, so nothing shows how well the model predicts.");
    else if (!(skill > 0))
        verdict_add(verdict, GRADE_POOR, "Fit",
                    "On held-out training rows, the model is no better than a constant.");
    else
        verdict_add(verdict, skill >= min_skill ? GRADE_GOOD : GRADE_CAUTION, "Fit",
                    "On held-out training rows, the loss is %s below a constant prediction’s. At "
                    "least %.0f%% passes.",
                    text_percent(skill).text, 100 * min_skill);
}

static void check_matching(const Target *target, const MatchingOutcome *matching,
                           Verdict *verdict) {
    if (!matching->is_guarded)
        verdict_add(
            verdict, GRADE_CAUTION, "Matching",
            "No model was trained without matching, so nothing shows whether it did damage.");
    else if (matching->backed_off)
        verdict_add(verdict, GRADE_CAUTION, "Matching",
                    "It did damage, so the saved model is the one trained without it.");
    else if (matching->damage != DAMAGE_NONE)
        verdict_add(verdict, GRADE_POOR, "Matching",
                    "It seems to do damage, and " CODE("--lambda") " kept it in the saved model.");
    else if (is_large_move(target, matching))
        verdict_add(verdict, GRADE_CAUTION, "Matching",
                    "It moved the predictions far. Only test labels can show whether that helped.");
    else
        verdict_add(
            verdict, GRADE_GOOD, "Matching",
            "The guard found no damage: the validation loss is %s with matching and %s without.",
            text_figure(matching->evidence.matched_loss).text,
            text_figure(matching->evidence.reference_loss).text);
}

static void check_separation(double separation, Verdict *verdict) {
    verdict_add(verdict, separation <= max_separation ? GRADE_GOOD : GRADE_CAUTION, "Hidden layer",
                "%s of sampled rows lie nearest to a row of their own table. At 50%% the model "
                "sees the tables as alike; over %.0f%%, it sees the test rows as new.",
                text_percent(separation).text, 100 * max_separation);
}

// A learned masker also hides values that the test table lacks. A model is meant to gain by that,
// so it is allowed more, and too much is never poor.
// The pattern masker follows similar rows, so other kinds of row rightly give another rate.
static void check_gap(MissingRate rate, double limit, const TrainPlan *plan, Verdict *verdict) {
    const bool has_model = plan->steps > 0, follows_rows = plan->masker.kind == MASKER_PATTERN;
    const double size = fabs(rate.masked - rate.test),
                 wider = limit + tolerable_rates - close_rates;
    const bool is_excess = rate.masked > rate.test;
    const double good = is_excess && has_model ? wider : limit;
    char where[sizeof(MarkedName) + 32] = "Of all pixels,";
    if (rate.column)
        snprintf(where, sizeof where, "The widest gap is in %s:", verdict_name(rate.column).text);
    verdict_add(verdict, grade_at_most(size, good, is_excess || follows_rows ? 1 : wider),
                "Missing rates",
                "%s %s are missing after masking, and %s in the test table. Up to %.0f points %s "
                "is a match.%s",
                where, text_percent(rate.masked).text, text_percent(rate.test).text, 100 * good,
                is_excess ? "more" : "less",
                rate.train > rate.test + good
                    ? " The training table already lacked more, and masks cannot fill a cell in."
                : follows_rows && size > good
                    ? " The tables hold other kinds of row, and the masks follow each kind."
                    : "");
}

// A column that is hidden too little matters more than one that is further off the other way.
static MissingRate worst_column(const MissingRates *rates, double limit) {
    MissingRate shortest = rates->of[0], furthest = rates->of[0];
    for (const MissingRate *rate = rates->of; rate && rate < rates->of + rates->count; rate++) {
        if (rate->test - rate->masked > shortest.test - shortest.masked)
            shortest = *rate;
        if (fabs(rate->test - rate->masked) >= fabs(furthest.test - furthest.masked))
            furthest = *rate;
    }
    return shortest.test - shortest.masked > limit ? shortest : furthest;
}

static void check_masks(TrainingFacts facts, int64_t masked_rows, Verdict *verdict) {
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

Verdict verdict_of_train(TrainingFacts facts, double separation) {
    const TrainOutcome *outcome = facts.outcome;
    const bool matches = facts.plan->lambda > 0, masks = method_masks(facts.plan->method);
    const int64_t held_out = outcome->validation.metrics.rows;
    Verdict verdict = {0};
    check_fit(&outcome->validation, &verdict);
    if (matches)
        check_matching(&facts.data->target, &outcome->matching, &verdict);
    if (masks)
        check_masks(facts, held_out > 0 ? held_out : facts.data->train.matrix.rows.total, &verdict);
    if (!isnan(separation))
        check_separation(separation, &verdict);
    // Matching and masks leave the columns as they were, so a shift in them is no fault.
    bool is_shifted = false;
    if (facts.columns && (matches || masks) && !facts.plan->choice.leaves_shift)
        note_columns(facts.columns, &verdict);
    else if (facts.columns)
        is_shifted = check_columns(facts.columns, GRADE_CAUTION, &verdict) != GRADE_GOOD;
    check_warnings(facts.warnings, &verdict);
    if (verdict.grade == GRADE_POOR)
        verdict.headline = "Do not rely on this model.";
    else if (is_shifted && facts.plan->method == METHOD_BASELINE && !facts.columns->is_weighted)
        verdict.headline = "The tables differ, and this model does not correct for it.";
    else if (verdict.grade == GRADE_CAUTION)
        verdict.headline = "Use this model with care.";
    else
        verdict.headline = "The model passes the checks that need no test labels.";
    return verdict;
}

Verdict verdict_of_mask(TrainingFacts facts, int64_t rows_written) {
    static const char *const headlines[] = {
        [GRADE_NOTE] = "The test table has no missing cells for the masks to match.",
        [GRADE_GOOD] = "The masked copies have the test table’s missing rates.",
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
