#include "judge/study_verdict.h"

#include "judge/weight_verdict.h"

// Of an outcome's weight.
static const double MANY_MISSING = 0.2;

// Of a standard error. Above it, the gap that is left outweighs all of the noise.
static const double LARGE_IMBALANCE = 0.75;

// Above it, that gap is three times the noise.
static const double RULING_IMBALANCE = 0.95;

void warn_about_estimates(const Job *job, const Estimates *estimates) {
    for (const Estimate *e = estimates->of; e && e < estimates->of + estimates->count; e++) {
        const char *name = e->outcome->column_name;
        if (e->outcome->code > 0)
            continue;
        if (isnan(e->se))
            job_warn(job,
                     "the outcome '%s' has a value in too few of the weighted rows%s to give an "
                     "interval",
                     name, estimates->are_effects ? " of one group" : "");
        else if (e->missing_share > 0)
            (e->missing_share > MANY_MISSING ? job_warn : job_note)(
                job,
                "the outcome '%s' is missing in %s of the weight%s, so its estimate is for the "
                "rows that have it; the others may differ",
                name, text_percent(e->missing_share).text,
                estimates->are_effects ? " of one group" : "");
    }
}

void check_estimates(const Estimates *estimates, bool may_balance_means, Verdict *verdict) {
    const Estimate *worst = NULL;
    double largest = LARGE_IMBALANCE;
    for (const Estimate *e = estimates->of; e && e < estimates->of + estimates->count; e++) {
        // A standard error of rounding alone belongs to a column that was matched exactly.
        if (fabs(e->imbalance) > largest * e->se && e->se > 1e-3 * fabs(e->value - e->unweighted)) {
            largest = fabs(e->imbalance) / e->se;
            worst = e;
        }
    }
    if (!worst)
        return;
    const bool is_mostly_left = largest > RULING_IMBALANCE &&
                                fabs(worst->imbalance) > fabs(worst->value - worst->unweighted);
    if (is_mostly_left && verdict->grade < GRADE_CAUTION)
        verdict->headline = "The weights correct only part of the shift in an outcome.";
    verdict_add(verdict, is_mostly_left ? GRADE_CAUTION : GRADE_NOTE, "Estimates",
                "By a regression, the imbalance that is left makes the estimate of %s too %s by "
                "%s. Its interval is widened to allow for that%s.",
                verdict_name(worst->outcome->name).text, worst->imbalance > 0 ? "high" : "low",
                text_figure(fabs(worst->imbalance)).text,
                may_balance_means ? ", and " CODE("--balance means") " may narrow it" : "");
}

void diagnosis_take_unweighted(const Diagnosis *reverse, Diagnosis *diagnosis) {
    column_shifts_take_unweighted(&reverse->columns, &diagnosis->columns);
    diagnosis->mismatch.before = reverse->mismatch.before;
    diagnosis->mismatch.chance_before = reverse->mismatch.chance_before;
}

static void check_reverse(const Diagnosis *reverse, Verdict *verdict) {
    const double size = reverse->weights.effective_size;
    Verdict unused = {0};
    verdict_add(verdict, grade_effective_size(reverse), "Effective treated rows",
                "Weighted, they are worth %s equal ones, %s of the %s before.",
                text_count(llrint(size)).text, text_percent(size / reverse->train_rows).text,
                text_count(llrint(reverse->train_rows)).text);
    const Grade overlap = check_overlap(reverse, &unused);
    if (overlap != GRADE_GOOD)
        verdict_remove_note(verdict, ADVICE_TITLE);
    verdict_add(verdict, overlap, "Overlap of controls",
                "%s of the controls lie where there are no treated rows.%s",
                text_percent(reverse->support.share_unsupported).text,
                overlap == GRADE_GOOD
                    ? ""
                    : " The effect on the treated, " CODE("--estimand att") ", needs none there.");
}

void check_groups(bool weighs_controls, const Diagnosis *reverse, Verdict *verdict) {
    if (reverse)
        check_reverse(reverse, verdict);
    verdict_add(
        verdict, GRADE_NOTE, "The two groups",
        "In these checks, the training rows are the %s and the test rows are the %s%s. A "
        "difference is an effect only if the columns hold everything that bears on both the "
        "treatment and the outcome, and nothing that the treatment changed.",
        weighs_controls ? "controls" : "treated rows",
        weighs_controls ? "treated rows" : "controls", reverse ? ", weighted too" : "");
    verdict->headline = verdict->grade == GRADE_POOR ? "Do not rely on these weights."
                        : verdict->grade == GRADE_GOOD
                            ? "The weights make the two groups alike."
                            : "The weights bring the two groups closer, but use them with care.";
}
