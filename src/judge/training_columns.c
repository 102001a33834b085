// The risks that the test rows' values pose to a model.
#include "judge/training_checks.h"

#include <math.h>
#include <stdio.h>

// In deviations of the target, or in probability; see assess_suspicion.
static const double suspect_move_of_number = 0.1, suspect_move_of_classes = 0.03;

// Of the test rows, in one column.
static const double max_uncovered_share = 0.1;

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

static double uncovered_share(const ColumnShift *column, const TrainingData *data) {
    const double *by = column->unsupported.by, unseen = column->source->test_only_rate;
    if (column->source->type != COLUMN_TEXT)
        return by[SIGN_RANGE] + by[SIGN_HOLE];
    const double by_chance =
        1.5 * expected_unseen_share(column, data) + 2 / (double)data->test.matrix.rows.total;
    return unseen > max_uncovered_share + by_chance ? unseen : 0;
}

// A shift that the training rows cover is no risk to a model that can fit them all.
Grade check_coverage(TrainingFacts facts, Verdict *verdict) {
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
