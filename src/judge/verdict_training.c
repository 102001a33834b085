// The verdicts of train and mask. Neither looks at test labels.
#include "judge/verdict.h"

#include <math.h>
#include <string.h>

// Gaps between missing rates.
static const double close_rates = 0.05, tolerable_rates = 0.15;

static void check_fit(const json_t *validation, Verdict *verdict) {
    const double skill =
        1 - json_number_at(validation, "loss") / json_number_at(validation, "constant_loss");
    if (!(json_number_at(validation, "rows") > 0))
        verdict_add(
            verdict, GRADE_CAUTION, "Fit",
            "No labelled rows were held out, so nothing shows how well the model predicts.");
    else if (!(skill > 0))
        verdict_add(verdict, GRADE_POOR, "Fit",
                    "On held-out training rows, the model is no better than a constant.");
    else
        verdict_add(verdict, skill >= 0.05 ? GRADE_GOOD : GRADE_CAUTION, "Fit",
                    "On held-out training rows, the loss is %s below a constant prediction’s. At "
                    "least 5%% passes.",
                    text_percent(skill).text);
}

static void check_matching(const json_t *matching, Verdict *verdict) {
    const char *damage = json_text_at(matching, "damage");
    if (!damage[0])
        verdict_add(
            verdict, GRADE_CAUTION, "Matching",
            "No model was trained without matching, so nothing shows whether it did damage.");
    else if (strcmp(damage, "none") == 0 && json_is_true(json_object_get(matching, "large_move")))
        verdict_add(verdict, GRADE_CAUTION, "Matching",
                    "It moved the predictions far. Only test labels can show whether that helped.");
    else if (strcmp(damage, "none") == 0)
        verdict_add(
            verdict, GRADE_GOOD, "Matching",
            "The guard found no damage: the validation loss is %s with matching and %s without.",
            text_figure(json_number_at(matching, "validation_loss")).text,
            text_figure(json_number_at(matching, "reference_validation_loss")).text);
    else if (json_is_true(json_object_get(matching, "backed_off")))
        verdict_add(verdict, GRADE_CAUTION, "Matching",
                    "It did damage, so the saved model is the one trained without it.");
    else
        verdict_add(verdict, GRADE_POOR, "Matching",
                    "It seems to do damage, and " CODE("--lambda") " kept it in the saved model.");
}

static void check_separation(double separation, Verdict *verdict) {
    verdict_add(verdict, separation <= 0.8 ? GRADE_GOOD : GRADE_CAUTION, "Hidden layer",
                "%s of sampled rows lie nearest to a row of their own table. At 50%% the model "
                "sees the tables as alike; over 80%%, it sees the test rows as new.",
                text_percent(separation).text);
}

// The allowance for chance is two standard errors of a gap between rates, at their largest.
static double rate_limit(const json_t *summary, double masked_rows) {
    const double noise = sqrt(1 / masked_rows + 1 / json_number_at(summary, "n_test"));
    return fmax(close_rates, round(100 * noise) / 100);
}

typedef struct {
    const char *column; // NULL for all pixels together
    double masked, test, train;
} Gap;

// A learned masker also hides values that the test table lacks. A model is meant to gain by that,
// so it is allowed more, and too much is never poor.
static void check_gap(Gap gap, double limit, bool has_model, Verdict *verdict) {
    const double size = fabs(gap.masked - gap.test), wider = limit + tolerable_rates - close_rates;
    const bool is_excess = gap.masked > gap.test;
    const double good = is_excess && has_model ? wider : limit;
    char where[sizeof(MarkedName) + 64] = "Of all pixels,";
    if (gap.column)
        snprintf(where, sizeof where, "The widest gap is in %s:", verdict_name(gap.column).text);
    verdict_add(verdict, grade_at_most(size, good, is_excess ? 1 : wider), "Missing rates",
                "%s %s are missing after masking, and %s in the test table. Up to %.0f points %s "
                "is a match.%s",
                where, text_percent(gap.masked).text, text_percent(gap.test).text, 100 * good,
                is_excess ? "more" : "less",
                gap.train > gap.test + good
                    ? " The training table already lacked more, and masks cannot fill a cell in."
                    : "");
}

static void check_masks(const json_t *summary, double masked_rows, Verdict *verdict) {
    const json_t *rates = json_object_get(summary, "missing_rates");
    const json_t *image = json_object_get(json_object_get(summary, "settings"), "image");
    const double pixels =
        json_number_value(json_array_get(image, 0)) * json_number_value(json_array_get(image, 1));
    const double limit = rate_limit(summary, masked_rows);
    const bool has_model = json_object_get(summary, "validation");
    Gap shortest = {NULL}, furthest = {NULL}, all = {NULL};
    for (size_t i = 0; i < json_array_size(rates); i++) {
        const json_t *rate = json_array_get(rates, i);
        const Gap gap = {json_text_at(rate, "column"), json_number_at(rate, "masked"),
                         json_number_at(rate, "test"), json_number_at(rate, "train")};
        all.masked += gap.masked / fmax(pixels, 1);
        all.test += gap.test / fmax(pixels, 1);
        if (!shortest.column || gap.test - gap.masked > shortest.test - shortest.masked)
            shortest = gap;
        if (fabs(gap.test - gap.masked) >= fabs(furthest.test - furthest.masked))
            furthest = gap;
    }
    if (all.masked == 0 && all.test == 0)
        verdict_add(verdict, GRADE_NOTE, "Missing rates",
                    "The test table has no missing cells, and none were hidden.");
    else if (image && all.test == 0)
        verdict_add(verdict, GRADE_NOTE, "Missing rates",
                    "The masks hide %s of the pixels. No test pixel is marked as missing, so judge "
                    "them by the images.",
                    text_percent(all.masked).text);
    else if (image)
        check_gap(all, limit, has_model, verdict);
    else
        check_gap(shortest.test - shortest.masked > limit ? shortest : furthest, limit, has_model,
                  verdict);
}

void verdict_of_train(const json_t *summary, const ColumnShifts *columns, double separation,
                      Verdict *verdict) {
    const json_t *validation = json_object_get(summary, "validation");
    const json_t *matching = json_object_get(summary, "matching");
    const bool is_weighted = columns && columns->is_weighted;
    const bool masks = json_object_get(summary, "missing_rates");
    const bool corrects_nothing = strcmp(json_text_at(summary, "method"), "baseline") == 0;
    const double held_out = json_number_at(validation, "rows");
    *verdict = (Verdict){0};
    check_fit(validation, verdict);
    if (matching)
        check_matching(matching, verdict);
    if (masks)
        check_masks(summary, held_out > 0 ? held_out : json_number_at(summary, "n_train"), verdict);
    check_separation(separation, verdict);
    // Matching and masks leave the columns' means as they were, so a shift in them is no fault.
    const Grade worst = !matching && !masks ? GRADE_CAUTION : GRADE_NOTE;
    const bool is_shifted = columns && check_balance(columns, worst, verdict) != GRADE_GOOD;
    check_warnings(json_array_size(json_object_get(summary, "warnings")), verdict);
    if (verdict->grade == GRADE_POOR)
        verdict->headline = "Do not rely on this model.";
    else if (is_shifted && corrects_nothing && !is_weighted)
        verdict->headline = "The tables differ, and this model does not correct for it.";
    else if (verdict->grade == GRADE_CAUTION)
        verdict->headline = "Use this model with care.";
    else
        verdict->headline = "The model passes the checks that need no test labels.";
}

void verdict_of_mask(const json_t *summary, const ColumnShifts *columns, Verdict *verdict) {
    *verdict = (Verdict){0};
    check_masks(summary, json_number_at(summary, "rows"), verdict);
    static const char *const headlines[] = {
        [GRADE_NOTE] = "The test table has no missing cells for the masks to match.",
        [GRADE_GOOD] = "The masked copies have the test table’s missing rates.",
        [GRADE_CAUTION] = "The masked copies’ missing rates differ from the test table’s.",
        [GRADE_POOR] = "The masks hide too little to match the test table."};
    verdict->headline = headlines[verdict->grade];
    if (columns)
        check_balance(columns, GRADE_NOTE, verdict);
    check_warnings(json_array_size(json_object_get(summary, "warnings")), verdict);
}
