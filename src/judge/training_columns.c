// The risks that the test rows' values pose to a model.
#include "judge/training_checks.h"

#include "encode/column_roles.h"

#include <math.h>
#include <stdio.h>

// In deviations of the target, or in probability; see assess_suspicion.
static const double suspect_move_of_number = 0.1, suspect_move_of_classes = 0.03;

// Of the test rows, in one column.
static const double max_uncovered_share = 0.1;

// Of the share well beyond the range times the model's reliance on the column, and of a Blend.
static const double max_guesswork = 0.05, max_discord = 0.25;

// Fewer values are days of the week, whose effects repeat.
enum { MIN_DAYS = 12 };
static const double max_day_reliance = 0.05;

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
Grade check_drift(TrainingFacts facts, Verdict *verdict) {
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

double uncovered_share(TrainingFacts facts, const ColumnShift *column) {
    const TrainingData *data = facts.data;
    const int c = (int)(column->source - facts.encoder->sources);
    // A column that training never filled is ignored, and a drifted one is lined up.
    if (data->train_missing[c] == 1 || training_data_is_drifted(data, c))
        return 0;
    const double *by = column->unsupported.by;
    if (column->source->type != COLUMN_TEXT)
        return by[SIGN_RANGE] + by[SIGN_HOLE];
    const double unseen = column->source->test_only_rate + by[SIGN_LEVEL];
    const double by_chance =
        1.5 * expected_unseen_share(column, data) + 2 / (double)data->test.matrix.rows.total;
    return unseen > max_uncovered_share + by_chance ? unseen : 0;
}

static double reliance_on(TrainingFacts facts, const SourceColumn *source) {
    return facts.expected->reliance ? facts.expected->reliance[source - facts.encoder->sources] : 0;
}

// The column in which the model has most to guess.
typedef struct {
    const SourceColumn *source; // NULL if all are covered
    int others;
    double share;
    bool is_grave;
} Uncovered;

// Masks rehearse an unseen level, a hole has training values on both sides, and matching is meant
// to undo a move. So none of those is grave in itself.
static Uncovered find_uncovered(TrainingFacts facts) {
    Uncovered worst = {.others = -1};
    double largest = 0;
    for (int i = 0; facts.columns && i < facts.columns->count; i++) {
        const ColumnShift *column = &facts.columns->of[i];
        const double share = uncovered_share(facts, column);
        if (share <= max_uncovered_share)
            continue;
        const bool is_guessed = column->source->type != COLUMN_TEXT && facts.outcome->lambda == 0;
        const double reliance = is_guessed ? reliance_on(facts, column->source) : 0;
        const double guesswork =
            reliance > 0
                ? reliance * facts.expected->beyond[column->source - facts.encoder->sources]
                : 0;
        worst.others++;
        if (guesswork > largest || (largest == 0 && share > worst.share))
            worst = (Uncovered){column->source, worst.others, share, guesswork > max_guesswork};
        largest = fmax(largest, guesswork);
    }
    return worst;
}

static bool is_in_discord(TrainingFacts facts) {
    return facts.outcome->blend.discord > max_discord;
}

// A sure prediction that is wrong costs far more than a constant does. So this asks what the
// error would be if the unmatched rows were predicted blindly.
static bool is_at_risk(const ExpectedError *expected) {
    return expected->is_measured && expected->unmatched > MAX_UNMATCHED_SHARE &&
           expected->blind > 0 &&
           expected->forecast + expected->unmatched * (expected->blind - expected->forecast) >
               expected->constant;
}

bool error_is_known(TrainingFacts facts) {
    return facts.expected->is_measured && !find_uncovered(facts).is_grave &&
           !is_in_discord(facts) && !is_at_risk(facts.expected);
}

// The shifted column that the model rests on most.
static const SourceColumn *find_culprit(TrainingFacts facts) {
    const SourceColumn *culprit = facts.columns->of[0].source;
    double largest = 0;
    for (const ColumnShift *c = facts.columns->of; c < facts.columns->of + facts.columns->count;
         c++) {
        const double bearing = c->distance.before.size * reliance_on(facts, c->source);
        culprit = bearing > largest ? c->source : culprit;
        largest = fmax(largest, bearing);
    }
    return culprit;
}

static Grade report_uncovered(TrainingFacts facts, Uncovered worst, Verdict *verdict) {
    char stake[96] = "";
    if (worst.is_grave)
        snprintf(stake, sizeof stake, " %s of the spread of its predictions rests on that column.",
                 text_percent(reliance_on(facts, worst.source)).text);
    if (worst.source->type == COLUMN_TEXT)
        return verdict_add(
            verdict, GRADE_CAUTION, "Overlap",
            "In %s%s, %s of the test rows have levels that training never saw, which "
            "the model takes as missing. Up to %.0f%% passes.",
            verdict_name(worst.source->name).text, worst.others ? ", among others" : "",
            text_percent(worst.share).text, 100 * max_uncovered_share);
    return verdict_add(
        verdict, worst.is_grave ? GRADE_POOR : GRADE_CAUTION, "Overlap",
        "In %s%s, %s of the test rows lie where there are no training values, so the "
        "model has to guess. Up to %.0f%% passes.%s If its readings have drifted, "
        "use " CODE("--drifted") ".",
        verdict_name(worst.source->name).text, worst.others ? ", among others" : "",
        text_percent(worst.share).text, 100 * max_uncovered_share, stake);
}

// A shift that the training rows cover is no risk to a model that can fit them all.
Grade check_coverage(TrainingFacts facts, Verdict *verdict) {
    const ExpectedError *expected = facts.expected;
    const Uncovered worst = find_uncovered(facts);
    if (!worst.is_grave && is_in_discord(facts))
        return verdict_add(verdict, GRADE_POOR, "Overlap",
                           "The trees and the networks, which agree on held-out rows, part ways on "
                           "the test rows, so training has not settled those. Of the columns that "
                           "moved, the model rests most on %s.",
                           verdict_name(find_culprit(facts)->name).text);
    if (worst.is_grave || (worst.source && !is_at_risk(expected)))
        return report_uncovered(facts, worst, verdict);
    if (expected->is_measured && expected->unmatched > MAX_UNMATCHED_SHARE)
        return verdict_add(
            verdict, is_at_risk(expected) ? GRADE_POOR : GRADE_CAUTION, "Overlap",
            "%s of the test rows combine values as no held-out rows do. Up to %.0f%% "
            "passes.%s Of the columns that moved, the model rests most on %s.",
            text_percent(expected->unmatched).text, 100 * MAX_UNMATCHED_SHARE,
            is_at_risk(expected) ? " The model is so sure of itself there that it may "
                                   "do worse than a constant."
                                 : "",
            verdict_name(find_culprit(facts)->name).text);
    if (expected->new_pair_share > max_uncovered_share)
        return verdict_add(verdict, GRADE_CAUTION, "Overlap",
                           "%s of the test rows combine %s and %s as no labelled training rows do, "
                           "so the model has to guess. Up to %.0f%% passes.",
                           text_percent(expected->new_pair_share).text,
                           verdict_name(expected->new_pair[0]).text,
                           verdict_name(expected->new_pair[1]).text, 100 * max_uncovered_share);
    return verdict_add(verdict, GRADE_GOOD, "Overlap",
                       "In every column, the training values cover nearly all test rows.");
}

bool names_days(const SourceColumn *source) {
    const int values = source->type == COLUMN_TEXT ? known_levels(source)
                                                   : (int)fmin(source->max - source->min + 1, 1e6);
    return is_named_like_day(source->name) && values > MIN_DAYS;
}

// No statistic of the features shows whether the test table's days are the same days.
void check_days(TrainingFacts facts, Verdict *verdict) {
    for (int s = 0; s < facts.encoder->source_count && !facts.data->train.matrix.clusters; s++) {
        const SourceColumn *source = &facts.encoder->sources[s];
        if (source->is_kept || !names_days(source) ||
            reliance_on(facts, source) <= max_day_reliance)
            continue;
        verdict_add(
            verdict, GRADE_CAUTION, "Shared days",
            "%s of the spread of the predictions rests on %s. Its rows may share what "
            "happened once, and the held-out rows come from the same times, so the error may "
            "be larger than expected. If the test rows are of other times, add " CODE(
                "--cluster") " %s; if the effect repeats, " CODE("--keep") ".",
            text_percent(reliance_on(facts, source)).text, verdict_name(source->name).text,
            verdict_name(source->name).text);
        return;
    }
}
