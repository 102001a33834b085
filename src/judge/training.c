#include "judge/training.h"

#include "judge/training_checks.h"

#include <math.h>
#include <stdio.h>

// The share of a constant prediction's loss that a model should remove, and one that is worthless.
static const double min_skill = 0.05, negligible_skill = 0.02;

// Fewer held-out rows cannot show that a model has learned nothing.
static const double min_telling_rows = 20;

// Held-out rows outside the commonest class. With fewer, the interval cannot be trusted.
static const double min_rare_rows = 10;

// The expected error's interval must end within this many times the forecast, or below this share
// of a constant's error if no new values have widened it.
static const double max_interval_ratio = 1.5, small_error = 0.25;

// In deviations of the target, or in probability moved between classes.
static const double large_move_of_number = 0.15, large_move_of_classes = 0.05;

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
        job_note(job,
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
    if (matching->damage != DAMAGE_NONE)
        warn_about_damage(job, matching, plan->lambda);
    else if (is_large_move(target, matching))
        job_warn(job,
                 "matching moved the mean test prediction by %.2f %s. That helps only if the test "
                 "labels are distributed like the training labels; if not, use --weights or "
                 "--lambda 0",
                 matching->evidence.moved,
                 target_has_classes(target) ? "in probability" : "deviations of the target");
}

static void check_expected_error(TrainingFacts facts, Verdict *verdict) {
    const ExpectedError *expected = facts.expected;
    const char *title = "Expected error", *metric = error_title(&facts.data->target);
    if (!expected->is_measured) {
        verdict_add(verdict, GRADE_CAUTION, title,
                    "There are too few test rows, or labelled held-out rows, for a forecast.");
        return;
    }
    if (!error_is_known(facts)) {
        verdict_add(verdict, GRADE_NOTE, title,
                    "It is unknown, since the tables do not overlap. The held-out %s of %s says "
                    "little about the test rows.",
                    metric, text_figure(expected->held_out).text);
        return;
    }
    const bool is_useless = expected->forecast >= expected->constant &&
                            expected->effective_rows >= min_telling_rows &&
                            expected->low >= (1 - negligible_skill) * expected->constant;
    const double small = expected->novel_column ? 0 : small_error * expected->constant;
    const bool is_sure = expected->high <= fmax(max_interval_ratio * expected->forecast, small) &&
                         expected->forecast < expected->constant &&
                         (!target_has_classes(&facts.data->target) ||
                          facts.outcome->rehearsal.skill.telling_rows >= min_rare_rows);
    char reason[256] = " The held-out rows are too few to be surer: they may be unlike the test "
                       "rows, or the target may have a long tail or a rare class.";
    if (expected->novel_column)
        snprintf(reason, sizeof reason,
                 " The model has not learned from values like some of those in '%.100s'.",
                 expected->novel_column);
    verdict_add(verdict,
                is_useless ? GRADE_POOR
                : is_sure  ? GRADE_GOOD
                           : GRADE_CAUTION,
                title,
                "The test %s should be about %s (%s to %s), where a constant prediction would have "
                "%s.%s",
                metric, text_figure(expected->forecast).text, text_figure(expected->low).text,
                text_figure(expected->high).text, text_figure(expected->constant).text,
                is_useless ? " On rows like the test rows, the model is no better than that."
                : is_sure  ? ""
                           : reason);
}

static void check_fit(const TrainOutcome *outcome, Verdict *verdict) {
    const Skill skill = outcome->rehearsal.skill;
    if (outcome->validation.metrics.rows == 0)
        verdict_add(
            verdict, GRADE_CAUTION, "Fit",
            "No labelled rows were held out, so nothing shows how well the model predicts.");
    else if (skill.share > 0)
        verdict_add(verdict, skill.share >= min_skill ? GRADE_GOOD : GRADE_CAUTION, "Fit",
                    "On held-out training rows, the loss is %s below a constant prediction’s. At "
                    "least %.0f%% passes.",
                    text_percent(skill.share).text, 100 * min_skill);
    else if (skill.telling_rows < min_telling_rows ||
             skill.share + 2 * skill.error > negligible_skill)
        verdict_add(verdict, GRADE_CAUTION, "Fit",
                    "The held-out training rows are too few to show whether the model is better "
                    "than a constant. A larger " CODE("--validation") " holds out more.");
    else
        verdict_add(verdict, GRADE_POOR, "Fit",
                    "On held-out training rows with the test rows’ missing cells, the model is no "
                    "better than a constant. Check the columns, or try more " CODE("--steps") ".");
}

static void check_matching(const Target *target, const MatchingOutcome *matching,
                           Verdict *verdict) {
    if (!matching->is_guarded)
        verdict_add(
            verdict, GRADE_CAUTION, "Matching",
            "No model was trained without matching, so nothing shows whether it did damage.");
    else if (matching->backed_off)
        verdict_add(verdict, GRADE_NOTE, "Matching",
                    "It did damage, so the saved model is the one trained without it.");
    else if (matching->damage != DAMAGE_NONE)
        verdict_add(verdict, GRADE_CAUTION, "Matching",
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

// Matching lowers this figure whether or not it helps, so it judges nothing.
static void note_separation(double separation, Verdict *verdict) {
    verdict_add(verdict, GRADE_NOTE, "Hidden layer",
                "%s of sampled rows lie nearest to a row of their own table. At 50%% the model "
                "sees the tables as alike; near 100%%, it sees the test rows as new.",
                text_percent(separation).text);
}

Verdict verdict_of_train(TrainingFacts facts, double separation) {
    const TrainOutcome *outcome = facts.outcome;
    const bool matches = facts.plan->lambda > 0, masks = method_masks(facts.plan->method);
    const int64_t held_out = outcome->validation.metrics.rows;
    Verdict verdict = {0};
    check_expected_error(facts, &verdict);
    check_fit(outcome, &verdict);
    if (matches)
        check_matching(&facts.data->target, &outcome->matching, &verdict);
    if (masks)
        check_masks(facts, held_out > 0 ? held_out : facts.data->train.matrix.rows.total, &verdict);
    else
        check_lack_of_masks(facts, &verdict);
    const Grade drift = check_drift(facts, &verdict);
    const Grade coverage = facts.columns ? check_coverage(facts, &verdict) : GRADE_GOOD;
    check_days(facts, &verdict);
    if (facts.columns && (matches || masks || facts.data->drifted.count > 0))
        note_columns(facts.columns, &verdict);
    else if (facts.columns)
        check_means(facts.columns, GRADE_NOTE, &verdict);
    if (!isnan(separation))
        note_separation(separation, &verdict);
    check_warnings(facts.warnings, &verdict);
    if (coverage == GRADE_POOR)
        verdict.headline = "Do not rely on this model: it has not seen rows like the test rows.";
    else if (verdict.grade == GRADE_POOR)
        verdict.headline = "Do not rely on this model.";
    else if (drift == GRADE_CAUTION)
        verdict.headline = "Use this model once you know whether readings have drifted.";
    else if (coverage == GRADE_CAUTION)
        verdict.headline = "Use this model with care: many test rows are unlike any training row.";
    else if (verdict.grade == GRADE_CAUTION)
        verdict.headline = "Use this model with care.";
    else
        verdict.headline = "The model should hold up, by the checks that need no test labels.";
    return verdict;
}
