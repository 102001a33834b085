#include "judge/weight_verdict.h"

#include "judge/column_checks.h"
#include "judge/thresholds.h"

#include <stdio.h>

// Without a shift, about 2/n of the test rows fall outside the range of n training rows, and the
// worst of many columns has several times that.
static double overlap_limit(const Diagnosis *diagnosis) {
    const double by_chance = fmax(10, 1.5 * log(20 * fmax(diagnosis->columns.count, 1)));
    return fmin(0.05 + by_chance / fmin(diagnosis->train_rows, diagnosis->test_rows), 0.9);
}

static Grade grade_overlap(const Diagnosis *diagnosis) {
    const double limit = overlap_limit(diagnosis);
    return grade_at_most(diagnosis->support.share_unsupported, limit, fmin(limit + 0.2, 0.95));
}

// Weighted rows that are worth as many as the test rows add no more noise than those do already.
Grade grade_effective_rows(double size, double train_rows, double test_rows) {
    const double share = size / train_rows, enough = fmax(test_rows, FEW_ROWS);
    if (share >= AMPLE_SHARE || size >= enough)
        return GRADE_GOOD;
    return share >= SCANT_SHARE || size >= fmin(MANY_ROWS, fmax(enough / 4, FEW_ROWS))
               ? GRADE_CAUTION
               : GRADE_POOR;
}

// A large shift costs rows. Weights that remove it in spite of their noise are the best answer that
// there is, and must not be graded below those that leave it.
Grade grade_effective_size(const Diagnosis *diagnosis) {
    const double size = diagnosis->weights.effective_size;
    const Mismatch mismatch = diagnosis->mismatch;
    const bool is_worth_it = size >= FEW_ROWS && mismatch.before > mismatch.chance_before &&
                             mismatch.after <= LITTLE_LEFT * mismatch.before;
    return grade_capped(grade_effective_rows(size, diagnosis->train_rows, diagnosis->test_rows),
                        is_worth_it ? GRADE_CAUTION : GRADE_POOR);
}

static Grade grade_mismatch(Mismatch mismatch) {
    return grade_at_most(mismatch.after,
                         fmax(LITTLE_LEFT * mismatch.before, mismatch.chance_before),
                         fmax(TOLERABLE_LEFT * mismatch.before, 1.5 * mismatch.chance_after));
}

// Completes "the test rows lie ...": the words before a column's name, and those after it.
static const char *const *where_unsupported(const Support *support) {
    static const char *const by_sign[SIGN_COUNT + 1][2] = {
        [SIGN_RANGE] = {"beyond the training range of ", ""},
        [SIGN_HOLE] = {"in a gap in the training values of ", ""},
        [SIGN_LEVEL] = {"with levels of ", " that the training table lacks"},
        [SIGN_MISSING] = {"in whether ", " is missing"},
        [SIGN_COUNT] = {"far from every training row", ""}};
    return by_sign[support->column ? support->sign : SIGN_COUNT];
}

typedef void (*Tell)(const Job *job, const char *format, ...) PRINTF_LIKE(2);

static void warn_about_support(const Job *job, Tell tell, const Support *support) {
    const char *const *where = where_unsupported(support);
    const char *quote = support->column ? "'" : "";
    const Sign sign = support->column ? support->sign : SIGN_RANGE;
    const char *remedy = sign == SIGN_MISSING ? "If the column is not needed, --drop it"
                         : sign == SIGN_LEVEL
                             ? "Check that both tables write them alike, or --drop the column"
                             : "If an id or a date is the cause, --drop it";
    tell(job,
         "%.0f%% of the test rows lie outside the training support, %s%s%.200s%s%s. %s. Otherwise "
         "weights cannot fix this; mmd_dist train may",
         100 * support->share_unsupported, where[0], quote,
         support->column ? support->column->name : "", quote, where[1], remedy);
}

static bool is_learned(const KmmPlan *plan) {
    return plan->kernel == KMM_LEARNED;
}

typedef struct {
    char text[96];
} Advice;

// It asks for no more rows than would pass, since each costs balance.
static Advice for_more_rows(const KmmPlan *plan, const Diagnosis *diagnosis) {
    const double enough =
        fmin(AMPLE_SHARE * diagnosis->train_rows, fmax(diagnosis->test_rows, FEW_ROWS));
    const double share = enough / diagnosis->weights.draws, step = pow(10, floor(log10(share)) - 1);
    Advice advice = {"a larger --ridge or a smaller --bound trades balance for stability"};
    if (is_learned(plan))
        snprintf(advice.text, sizeof advice.text, "--min-ess %g trades balance for stability",
                 step * ceil(share / step - 1e-9));
    return advice;
}

static const char *for_more_balance(const KmmPlan *plan) {
    if (is_learned(plan))
        return kmm_draws_samples(plan->method) ? "--method exact or --balance means may remove more"
                                               : "--balance means may remove more";
    return kmm_draws_samples(plan->method)
               ? "--kernel learned, a larger --sample-size or a smaller --ridge may remove more"
               : "--kernel learned or a smaller --ridge may remove more";
}

static Grade grade_columns(const ColumnShifts *columns) {
    Verdict unused = {0};
    return columns->count > 0 ? check_columns(columns, GRADE_POOR, &unused) : GRADE_GOOD;
}

static void warn_about_approximation(const Job *job, const KmmPlan *plan,
                                     const KmmOutcome *outcome) {
    const double coverage = fmin(outcome->train_coverage, outcome->test_coverage);
    if (plan->method == KMM_LANDMARK && coverage < MIN_COVERAGE)
        job_warn(job,
                 "the landmarks cover only %.0f%% of the data, so the weights miss its finer "
                 "shifts; raise --landmarks or --sigma",
                 100 * coverage);
    if (plan->compress && outcome->compression_rms_error > MAX_COMPRESSION_ERROR)
        job_warn(job,
                 "compression changes the kernel means by %.1f%%; raise --landmarks, or use "
                 "--compress off",
                 100 * outcome->compression_rms_error);
}

// Advice that buys balance costs effective rows, and the other way round, so each is given only
// where the other has room.
void warn_about_weights(const Job *job, const KmmPlan *plan, const KmmOutcome *outcome,
                        const Diagnosis *diagnosis, bool has_verdict) {
    const Tell tell = has_verdict ? job_note : job_warn;
    const WeightSummary weights = diagnosis->weights;
    const Mismatch mismatch = diagnosis->mismatch;
    const bool lacks_rows = grade_overlap(diagnosis) != GRADE_GOOD;
    const bool is_noisy = grade_effective_size(diagnosis) != GRADE_GOOD &&
                          weights.effective_size < SCANT_SHARE * diagnosis->train_rows;
    const bool is_bounded = weights.share_at_bound > MAX_SHARE_AT_BOUND;
    const ShortText rows = text_count(llrint(weights.draws * weights.design_effect));
    if (lacks_rows)
        warn_about_support(job, tell, &diagnosis->support);
    if (is_noisy)
        tell(job,
             "the weights leave an effective %s of %s rows, so a weighted model will be noisy; %s",
             text_count(llrint(weights.effective_size)).text, rows.text,
             grade_columns(&diagnosis->columns) == GRADE_GOOD
                 ? for_more_rows(plan, diagnosis).text
                 : "the training table has too few rows like the test rows");
    if (is_bounded)
        tell(job,
             "%.1f%% of the weights are held down by --bound %g; a larger one would balance "
             "the tables better",
             100 * weights.share_at_bound, plan->bound);
    if (weights.effective_size < 0.99 * plan->min_ess * weights.draws)
        job_warn(job, "--min-ess %g was not reached: the weights leave an effective %s of %s rows",
                 plan->min_ess, text_count(llrint(weights.effective_size)).text, rows.text);
    const bool is_explained = lacks_rows || is_noisy || is_bounded;
    if (grade_mismatch(mismatch) == GRADE_POOR)
        tell(job, "the weights leave %.0f%% of the shift, as measured by MMD²%s%s",
             100 * mismatch.after / fmax(mismatch.before, mismatch.chance_before / 2),
             is_explained ? "" : "; ", is_explained ? "" : for_more_balance(plan));
    warn_about_approximation(job, plan, outcome);
}

Grade check_overlap(const Diagnosis *diagnosis, Verdict *verdict) {
    const Support *support = &diagnosis->support;
    const Grade grade = grade_overlap(diagnosis);
    const char *const *where = where_unsupported(support);
    const bool is_told = grade != GRADE_GOOD;
    return verdict_add(
        verdict, grade, "Overlap",
        "%s of the test rows lie where there are no training rows, beyond any weights’ "
        "reach%s%s%s%s. Up to %s passes.",
        text_percent(support->share_unsupported).text, is_told ? ": above all " : "",
        is_told ? where[0] : "",
        is_told && support->column ? verdict_name(support->column->name).text : "",
        is_told ? where[1] : "", text_percent(overlap_limit(diagnosis)).text);
}

static Grade check_mismatch(Mismatch mismatch, Verdict *verdict) {
    const Grade grade = grade_mismatch(mismatch);
    const bool is_chance = grade == GRADE_GOOD && mismatch.after > LITTLE_LEFT * mismatch.before;
    return verdict_add(verdict, grade, "All columns together",
                       "MMD², the distance between the tables, went from %s to %s%s",
                       text_figure(mismatch.before).text, text_figure(mismatch.after).text,
                       is_chance ? ", which chance alone could give."
                                 : ". At most a fifth should be left.");
}

static Grade check_shift_left(ShiftLeft left, Verdict *verdict) {
    const char *title = "What a model still finds";
    if (!left.is_measured)
        return GRADE_GOOD;
    if (left.after < NEGLIGIBLE_GAIN)
        return verdict_add(verdict, GRADE_GOOD, title,
                           "On rows that it has not seen, a model can %s tell the weighted "
                           "training rows from the test rows.",
                           left.after > 0 ? "hardly" : "no longer");
    return verdict_add(verdict, grade_at_most(left.share, LITTLE_LEFT, TOLERABLE_LEFT), title,
                       "On rows that it has not seen, a model still finds %s of the shift that it "
                       "finds without the weights. At most a fifth should be left.",
                       text_percent(left.share).text);
}

static Grade check_effective_size(const Diagnosis *diagnosis, Verdict *verdict) {
    const double size = diagnosis->weights.effective_size, share = size / diagnosis->train_rows;
    const Grade grade = grade_effective_size(diagnosis);
    return verdict_add(
        verdict, grade, "Effective sample size",
        "The weighted rows are worth %s equal ones, %s of the %s before weighting. %s",
        text_count(llrint(size)).text, text_percent(share).text,
        text_count(llrint(diagnosis->train_rows)).text,
        grade == GRADE_GOOD && share < AMPLE_SHARE
            ? "That is enough, since the test table has no more."
            : "Below 20%, and below the test table’s size, estimates get noisy.");
}

static void advise(const KmmPlan *plan, const Diagnosis *diagnosis, Grade balance,
                   Verdict *verdict) {
    const bool has_rows = grade_effective_size(diagnosis) == GRADE_GOOD;
    const char *title = ADVICE_TITLE;
    if (grade_overlap(diagnosis) != GRADE_GOOD)
        verdict_add(verdict, GRADE_NOTE, title,
                    "Leave out the test rows that the training table does not cover, or " CODE(
                        "--drop") " the column if the label does not depend on it.");
    else if (!has_rows && balance != GRADE_GOOD)
        verdict_add(
            verdict, GRADE_NOTE, title,
            "More balance would cost effective rows, and more rows would cost balance. Keep only "
            "the columns that matter to the label, with " CODE("--columns") ".");
    else if (plan && !has_rows)
        verdict_add(verdict, GRADE_NOTE, title, "Running with %s.",
                    for_more_rows(plan, diagnosis).text);
    else if (plan && balance != GRADE_GOOD &&
             diagnosis->weights.share_at_bound <= MAX_SHARE_AT_BOUND &&
             (!is_learned(plan) || columns_over_limit(&diagnosis->columns, true) > 0))
        verdict_add(verdict, GRADE_NOTE, title, "Running with %s of the shift.",
                    for_more_balance(plan));
}

// Rich terms can learn the groups of a table by heart, which looks like a large shift.
static void advise_clusters(const KmmOutcome *outcome, const Diagnosis *diagnosis, Grade left,
                            Verdict *verdict) {
    if (outcome && outcome->has_rich_terms && !diagnosis->has_clusters &&
        (grade_effective_size(diagnosis) != GRADE_GOOD || left != GRADE_GOOD))
        verdict_add(verdict, GRADE_NOTE, ADVICE_TITLE,
                    "If the rows come in groups, such as a patient’s or a day’s, name the column "
                    "with " CODE("--cluster") ", or the groups are learned as a shift.");
}

Verdict verdict_of_weights(const KmmPlan *plan, const KmmOutcome *outcome,
                           const Diagnosis *diagnosis, GraveWarnings warnings) {
    const ColumnShifts *columns = &diagnosis->columns;
    Verdict verdict = {0};
    if (outcome && outcome->unconverged > 0)
        verdict_add(&verdict, GRADE_POOR, "Solver", "It stopped short of a solution.");
    Grade balance = check_columns(columns, GRADE_POOR, &verdict);
    balance = grade_worse(balance, check_mismatch(diagnosis->mismatch, &verdict));
    const Grade left = check_shift_left(diagnosis->left, &verdict);
    balance = grade_worse(balance, left);
    check_effective_size(diagnosis, &verdict);
    const Grade overlap = check_overlap(diagnosis, &verdict);
    check_warnings(warnings, &verdict);
    advise(plan, diagnosis, balance, &verdict);
    advise_clusters(outcome, diagnosis, left, &verdict);
    const bool were_alike = diagnosis->mismatch.before <= diagnosis->mismatch.chance_before &&
                            !columns_differ(columns) && diagnosis->left.before < NEGLIGIBLE_GAIN &&
                            !(outcome && outcome->has_rich_terms);
    if (verdict.grade == GRADE_POOR)
        verdict.headline = "Do not rely on these weights.";
    else if (grade_worse(balance, overlap) != GRADE_GOOD)
        verdict.headline =
            were_alike && overlap == GRADE_GOOD
                ? "The weighted rows differ from the test rows, although the tables were alike."
                : "The weights correct only part of the shift.";
    else if (were_alike)
        verdict.headline = "The tables were already alike, so weights have little to correct.";
    else if (verdict.grade == GRADE_GOOD)
        verdict.headline = "The weights make the training rows resemble the test rows.";
    else
        verdict.headline = "The weights balance the columns, but use them with care.";
    return verdict;
}
