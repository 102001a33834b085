#include "judge/training.h"

#include <math.h>
#include <stdio.h>

// The share of a constant prediction's loss that a model should remove, and one that is worthless.
static const double min_skill = 0.05, negligible_skill = 0.02;

// Fewer held-out rows cannot show that a model has learned nothing.
static const double min_telling_rows = 20;

// In deviations of the target, or in probability moved between classes.
static const double large_move_of_number = 0.15, large_move_of_classes = 0.05;

// The same, for a suspected drift; see assess_suspicion.
static const double suspect_move_of_number = 0.1, suspect_move_of_classes = 0.03;

// Of the test rows, in one column.
static const double max_uncovered_share = 0.1;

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

static void check_fit(const TrainOutcome *outcome, Verdict *verdict) {
    const Skill skill = outcome->skill;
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

typedef struct {
    char text[MAX_NAMED_SUSPECTS * sizeof(MarkedName) + 32];
} SuspectNames;

static SuspectNames name_suspects(const Suspicion *suspicion, const InputLayout *layout) {
    SuspectNames names;
    int used = 0;
    for (int i = 0; i < suspicion->count && i < MAX_NAMED_SUSPECTS; i++)
        used += snprintf(names.text + used, sizeof names.text - used, "%s%s", i > 0 ? "," : "",
                         verdict_name(layout->columns[suspicion->named[i]].name).text);
    if (suspicion->count > MAX_NAMED_SUSPECTS)
        snprintf(names.text + used, sizeof names.text - used, " and %d more",
                 suspicion->count - MAX_NAMED_SUSPECTS);
    return names;
}

// Only the user can settle the question, so it is a caution at most, and only if the answer
// matters. A matched network has learned to ignore the move, so its predictions cannot show that.
static Grade check_drift(TrainingFacts facts, Verdict *verdict) {
    const Suspicion *suspicion = &facts.plan->suspicion;
    if (suspicion->count == 0)
        return GRADE_GOOD;
    const bool is_matched = facts.outcome->lambda > 0;
    const double limit =
        target_has_classes(&facts.data->target) ? suspect_move_of_classes : suspect_move_of_number;
    const bool matters =
        suspicion->realignment && (is_matched || facts.outcome->suspected_move > limit);
    return verdict_add(
        verdict, matters ? GRADE_CAUTION : GRADE_NOTE, "Drift",
        "%s moved while %s columns stayed. %s If only the readings have changed, as a sensor’s "
        "may, train%s with " CODE("--drifted") " %s.",
        suspicion->count > 1 ? "Some columns" : "A column",
        suspicion->left_partners ? "related" : "the other",
        is_matched ? "Matching works against that, which is wrong if the change is real."
                   : "The model takes that for a real change, as a rise in prices is.",
        facts.plan->is_auto ? "" : " under " CODE("--method auto"),
        name_suspects(suspicion, &facts.data->layout).text);
}

// Without a shift, new rows have unseen levels about as often as training rows have a level of
// their own (Good and Turing), and the held-out rows show what that costs.
static double expected_unseen_share(const ColumnShift *column, const TrainingData *data) {
    double alone = 0;
    for (int level = 0; level < known_levels(column->source); level++)
        alone += column->balance.levels[SERIES_TRAIN][level].rows == 1;
    return alone / (double)data->train.matrix.rows.total;
}

static double uncovered_share(const ColumnShift *column, const TrainingData *data) {
    const double *by = column->unsupported.by, unseen = column->source->test_only_rate;
    if (column->source->type != COLUMN_TEXT)
        return by[SIGN_RANGE] + by[SIGN_HOLE];
    const double by_chance =
        1.5 * expected_unseen_share(column, data) + 2 / (double)data->test.matrix.rows.total;
    return unseen > max_uncovered_share + by_chance ? unseen : 0;
}

// A shift that the training rows cover is no risk to a model that can fit them all.
static Grade check_coverage(TrainingFacts facts, Verdict *verdict) {
    const TrainingData *data = facts.data;
    const SourceColumn *worst = NULL;
    double largest = max_uncovered_share;
    int count = 0;
    for (int i = 0; i < facts.columns->count; i++) {
        const ColumnShift *column = &facts.columns->of[i];
        const int c = (int)(column->source - facts.encoder->sources);
        // A column that training never filled is ignored, and a drifted one is lined up.
        if (data->train_missing[c] == 1 || training_data_is_drifted(data, c))
            continue;
        const double share = uncovered_share(column, data);
        count += share > max_uncovered_share;
        worst = share > largest ? column->source : worst;
        largest = fmax(largest, share);
    }
    if (!worst)
        return verdict_add(verdict, GRADE_GOOD, "Overlap",
                           "In every column, the training values cover nearly all test rows.");
    const bool is_category = worst->type == COLUMN_TEXT;
    return verdict_add(
        verdict, GRADE_CAUTION, "Overlap", "In %s%s, %s of the test rows %s Up to %.0f%% passes.",
        verdict_name(worst->name).text, count > 1 ? ", among others" : "",
        text_percent(largest).text,
        is_category ? "have levels that training never saw, which the model takes as missing."
                    : "lie where there are no training values, so the model has to guess. If its "
                      "readings have drifted, use " CODE("--drifted") ".",
        100 * max_uncovered_share);
}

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
    const bool has_model = plan->steps > 0;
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

// For a method that does not mask, by what the pattern masker would have hidden.
static void check_lack_of_masks(TrainingFacts facts, Verdict *verdict) {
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
    check_fit(outcome, &verdict);
    if (matches)
        check_matching(&facts.data->target, &outcome->matching, &verdict);
    if (masks)
        check_masks(facts, held_out > 0 ? held_out : facts.data->train.matrix.rows.total, &verdict);
    else
        check_lack_of_masks(facts, &verdict);
    const Grade drift = check_drift(facts, &verdict);
    const Grade coverage = facts.columns ? check_coverage(facts, &verdict) : GRADE_GOOD;
    if (facts.columns && (matches || masks || facts.data->drifted.count > 0))
        note_columns(facts.columns, &verdict);
    else if (facts.columns)
        check_means(facts.columns, GRADE_NOTE, &verdict);
    if (!isnan(separation))
        note_separation(separation, &verdict);
    check_warnings(facts.warnings, &verdict);
    if (verdict.grade == GRADE_POOR)
        verdict.headline = "Do not rely on this model.";
    else if (drift == GRADE_CAUTION)
        verdict.headline = "Use this model once you know whether readings have drifted.";
    else if (coverage == GRADE_CAUTION)
        verdict.headline = "Use this model with care: many test rows are unlike any training row.";
    else if (verdict.grade == GRADE_CAUTION)
        verdict.headline = "Use this model with care.";
    else
        verdict.headline = "The model passes the checks that need no test labels.";
    return verdict;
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
