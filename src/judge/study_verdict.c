#include "judge/study_verdict.h"

#include "judge/weight_verdict.h"

// Of an outcome's weight.
static const double MANY_MISSING = 0.2;

// In standard errors of the weighted figure: an imbalance that is worth a note, and one that chance
// cannot give.
static const double NOTABLE_IMBALANCE = 1, RULING_IMBALANCE = 3;

// Of the target. Beyond it, the estimate hangs on the model's extrapolation.
static const double MUCH_LEFT_OUT = 0.05;

static const double RULING_DOUBT = 1.5;

// Limits on an estimate's tail_share and tail_index.
static const double HEAVY_TAIL = 0.4, STEEP_TAIL = 0.85;

// The degrees of freedom below which an interval is only a rough guide.
static const double FEW_DRAWS = 7;

// In standard errors: how far a smaller unseen part may move an estimate, if it is a deviation off.
static const double RULING_REACH = 2;

// In standard errors: how far the outcome model's limits may hold an estimate back.
static const double RULING_HELD_BACK = 1.5;

// An arm of fewer clusters has hardly any spread of its own.
static const double FEW_CLUSTERS = 2.5;

// In the whole table, below which their size is a guess.
static const double FEW_EVENTS = 10;

static bool is_first_of_column(const Estimates *estimates, const Estimate *e) {
    return e == estimates->of || e[-1].outcome->column != e->outcome->column;
}

void warn_about_estimates(const Job *job, const Estimates *estimates) {
    const char *where = estimates->are_effects ? " of one group" : "";
    for (int first = 0, end; first < estimates->count; first = end) {
        const Estimate *of = estimates->of;
        double missing = of[first].missing_share;
        bool lacks_interval = isnan(of[first].se);
        for (end = first + 1; end < estimates->count && !is_first_of_column(estimates, of + end);
             end++)
            missing = fmax(missing, of[end].missing_share), lacks_interval |= isnan(of[end].se);
        const char *name = of[first].outcome->column_name;
        if (lacks_interval)
            job_warn(job,
                     "the outcome '%s' has a value in too few of the weighted rows or clusters%s "
                     "to give an interval",
                     name, where);
        else if (missing > 0)
            (missing > MANY_MISSING ? job_warn : job_note)(
                job,
                "the outcome '%s' is missing in %s of the weight%s; its estimate is for all the "
                "rows, and holds if the features alone decide which rows lack it",
                name, text_percent(missing).text, where);
        if (of[first].cells > 0)
            job_note(job,
                     "the outcome '%s' seems to hold the mean of each row's units, so its interval "
                     "comes from the differences between rows; a table that counts each value "
                     "apart may give a narrower one",
                     name);
    }
    if (estimates->lone_strata > 0)
        job_note(job,
                 "%s of the strata %s a single row or cluster, which is measured from the mean of "
                 "all; that widens the intervals, so merge such strata with their neighbours",
                 text_count(estimates->lone_strata).text,
                 estimates->lone_strata > 1 ? "hold" : "holds");
}

static void set_headline(const char *headline, Verdict *verdict) {
    if (verdict->grade < GRADE_CAUTION)
        verdict->headline = headline;
}

static void check_imbalance(const Estimates *estimates, bool may_balance_means, Verdict *verdict) {
    const Estimate *worst = NULL;
    double largest = NOTABLE_IMBALANCE;
    for (const Estimate *e = estimates->of; e < estimates->of + estimates->count; e++) {
        const double noise = fmax(e->weighted_se, e->se);
        if (noise > 0 && e->missing_share == 0 && fabs(e->imbalance) > largest * noise)
            largest = fabs(e->imbalance) / noise, worst = e;
    }
    if (!worst)
        return;
    const bool is_mostly_left = largest > RULING_IMBALANCE &&
                                fabs(worst->imbalance) > fabs(worst->weighted - worst->unweighted);
    if (is_mostly_left)
        set_headline("The weights correct only part of the shift in an outcome.", verdict);
    verdict_add(
        verdict, is_mostly_left ? GRADE_CAUTION : GRADE_NOTE, "Estimates",
        "By the outcome model, the imbalance that is left makes the weighted figure for %s "
        "too %s by %s. The estimate is corrected for that, but another analysis under these "
        "weights is not%s.",
        verdict_name(estimate_label(worst).text).text, worst->imbalance > 0 ? "high" : "low",
        text_figure(fabs(worst->imbalance)).text,
        may_balance_means ? ", and " CODE("--balance means") " may help it" : "");
}

// The first of those with the largest measure.
static const Estimate *worst_by(double (*measure)(const Estimate *), const Estimates *estimates) {
    const Estimate *worst = estimates->of;
    for (const Estimate *e = estimates->of; e < estimates->of + estimates->count; e++)
        worst = measure(e) > measure(worst) ? e : worst;
    return worst;
}

// Beside the noise, of the estimate or of the weighted figure if that is larger.
static double doubt_ratio(const Estimate *e) {
    const double noise = fmax(sqrt(fmax(square(e->se) - square(e->doubt), 0)), e->weighted_se);
    return noise > 0 ? e->doubt / noise : 0;
}

static void check_doubts(const Estimates *estimates, Verdict *verdict) {
    const Estimate *worst = worst_by(doubt_ratio, estimates);
    if (doubt_ratio(worst) <= RULING_DOUBT)
        return;
    set_headline("The shift in an outcome was learned only in part.", verdict);
    verdict_add(verdict, GRADE_CAUTION, "Bias left",
                "The shift acts on %s through patterns that these rows show only in part. Most of "
                "its interval's width is a guess at the bias that this leaves. More rows, or a "
                "column that measures the pattern, would help.",
                verdict_name(estimate_label(worst).text).text);
}

static double held_back_ratio(const Estimate *e) {
    return e->se > 0 ? fabs(e->held_back) / e->se : 0;
}

static void check_reach(const Estimates *estimates, Verdict *verdict) {
    const Estimate *worst = worst_by(held_back_ratio, estimates);
    if (held_back_ratio(worst) <= RULING_HELD_BACK)
        return;
    set_headline("An estimate hangs on target rows far beyond the weighted ones.", verdict);
    verdict_add(verdict, GRADE_CAUTION, "Out of range",
                "Some of the target lies far beyond the rows that have %s. The estimate takes the "
                "outcome to level off there. If its trend goes on, it is %s %s, and the interval "
                "reaches that far.",
                verdict_name(estimate_label(worst).text).text,
                text_figure(fabs(worst->held_back)).text, worst->held_back > 0 ? "more" : "less");
}

static double tail_length(const Estimate *e) {
    return fmax(e->tail_share / HEAVY_TAIL, e->tail_index / STEEP_TAIL);
}

static void check_tails(const Estimates *estimates, Verdict *verdict) {
    const Estimate *worst = worst_by(tail_length, estimates);
    if (tail_length(worst) <= 1)
        return;
    set_headline("An estimate hangs on a few extreme rows, so use its interval with care.",
                 verdict);
    verdict_add(verdict, GRADE_CAUTION, "Long tail",
                "A few extreme rows give most of the error in %s. Rarer and larger values are then "
                "likely to be missing, and the interval to fall short of them. " CODE(
                    "--quantiles") " or a logarithm gives a steadier figure.",
                verdict_name(estimate_label(worst).text).text);
}

static double unseen_size(const Estimate *e) {
    const bool has_reach = e->unseen_share >= NOTABLE_LEFT_OUT && e->se > 0;
    return fmax(e->unseen_share / MUCH_LEFT_OUT,
                has_reach ? e->unseen_reach / (RULING_REACH * e->se) : 0);
}

static void check_unseen(const Estimates *estimates, Verdict *verdict) {
    const Estimate *worst = worst_by(unseen_size, estimates);
    if (worst->unseen_share < NOTABLE_LEFT_OUT)
        return;
    const bool matters = unseen_size(worst) > 1;
    if (matters)
        set_headline("An outcome is missing for a whole part of the target.", verdict);
    verdict_add(
        verdict, matters ? GRADE_CAUTION : GRADE_NOTE, "Never measured",
        "%s of the target is of a kind, such as a level or a range, in which hardly any row "
        "has %s. The estimate is for all of the target, so there it extrapolates.",
        text_percent(worst->unseen_share).text, verdict_name(worst->outcome->column_name).text);
}

// Gives the first cause that applies.
static bool check_draws_of(const Estimate *e, Verdict *verdict) {
    const MarkedName name = verdict_name(e->outcome->column_name);
    if (e->lacks_spread)
        verdict_add(
            verdict, GRADE_CAUTION, "Few draws",
            "An arm is a single cluster, and no other arm shows how much clusters differ. "
            "An effect cannot be told from that difference, which its interval leaves out.");
    else if (e->clusters > 0 && e->clusters < FEW_CLUSTERS)
        verdict_add(verdict, GRADE_CAUTION, "Few draws",
                    "An arm is only %s. Its interval takes the differences between clusters from "
                    "the other arms, and holds only if they are as large in all.",
                    e->clusters > 1 ? "about two clusters" : "one cluster");
    else if (e->cells > 0 && e->cells < FEW_DRAWS + 1)
        verdict_add(
            verdict, GRADE_CAUTION, "Few draws",
            "The rows seem to hold means of %s, and are worth %s draws, which say little of "
            "its spread. Give the units as rows, or count each value apart.",
            name.text, text_count(llrint(e->cells)).text);
    else if (e->has_few_events && e->outcome->usual.events < FEW_EVENTS)
        verdict_add(verdict, GRADE_CAUTION, "Few draws",
                    "%s is %s in all but %s of the rows, which say little of how large it can be.",
                    name.text, text_figure(e->outcome->usual.value).text,
                    text_count(llrint(e->outcome->usual.events)).text);
    else
        return false;
    return true;
}

static void check_draws(const Estimates *estimates, Verdict *verdict) {
    const bool was_good = verdict->grade < GRADE_CAUTION;
    bool are_few = false;
    for (int k = 0; k < estimates->count && !are_few; k++)
        are_few = check_draws_of(&estimates->of[k], verdict);
    if (!are_few && estimates->draws >= 1 && estimates->draws < FEW_DRAWS)
        verdict_add(verdict, GRADE_CAUTION, "Few draws",
                    "The intervals have %s degree%s of freedom, so they are wide, and hold only if "
                    "the draws are of like size and spread.",
                    text_count(llrint(estimates->draws)).text, estimates->draws > 1 ? "s" : "");
    if (was_good && verdict->grade == GRADE_CAUTION)
        verdict->headline = "There are too few independent draws for a sure interval.";
}

void check_estimates(const Estimates *estimates, bool may_balance_means, Verdict *verdict) {
    if (estimates->count == 0)
        return;
    check_imbalance(estimates, may_balance_means, verdict);
    check_doubts(estimates, verdict);
    check_tails(estimates, verdict);
    if (estimates->target_left_out > MUCH_LEFT_OUT) {
        set_headline("The estimates rest in part on the outcome model alone.", verdict);
        verdict_add(verdict, GRADE_CAUTION, "Whom it is for",
                    "The weights discount %s of their target, which few of the weighted rows "
                    "resemble. The estimates are for all of it, so there they extrapolate.",
                    text_percent(estimates->target_left_out).text);
    }
    check_reach(estimates, verdict);
    check_unseen(estimates, verdict);
    check_draws(estimates, verdict);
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
