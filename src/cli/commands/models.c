// The results of train, predict and mask as text.
#include "cli/commands/commands.h"

#include "base/top_items.h"
#include "cli/print/print.h"
#include "judge/training.h"
#include "run/predict.h"
#include "run/training.h"

#include <math.h>

static void print_metrics(const char *title, const Metrics *metrics) {
    static const char *const names[METRIC_COUNT] = {"RMSE",     "MSE", "MAE",     "R2",
                                                    "accuracy", "AUC", "log loss"};
    if (metrics->rows == 0)
        return;
    printf("%s (%s labelled row%s)", title, text_count(metrics->rows).text,
           metrics->rows == 1 ? "" : "s");
    const char *separator = ":";
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (isfinite(metrics->of[metric])) {
            printf("%s %s %.4g", separator, names[metric], metrics->of[metric]);
            separator = ",";
        }
    }
    putchar('\n');
}

static void print_missing_rates(const Training *training) {
    const MissingRates *rates = &training->outcome.missing;
    if (rates->count == 0)
        return;
    if (layout_is_image(&training->data.layout)) {
        printf("\nMissing pixels: train %.1f%%, masked %.1f%%, test %.1f%%\n",
               100 * rates->overall.train, 100 * rates->overall.masked, 100 * rates->overall.test);
        return;
    }
    TopItems widest = {.max = 10};
    for (int i = 0; i < rates->count; i++)
        top_items_offer(&widest, i, fabs(rates->of[i].test - rates->of[i].train));
    printf("\nMissing cells\n");
    print_label("column", "", "");
    printf(" %8s %8s %8s\n", "train", "masked", "test");
    for (int line = 0; line < widest.count; line++) {
        const MissingRate *rate = &rates->of[widest.items[line]];
        print_label(rate->column, "", "");
        printf(" %7.1f%% %7.1f%% %7.1f%%\n", 100 * rate->train, 100 * rate->masked,
               100 * rate->test);
    }
    if (rates->count > widest.count)
        printf("  and %d more; --json lists them all\n", rates->count - widest.count);
}

static void print_matching(const Target *target, const MatchingOutcome *matching, double lambda) {
    const GuardEvidence *evidence = &matching->evidence;
    printf("Matching: lambda %g, ", lambda);
    if (!matching->is_guarded) {
        printf("with no guard\n");
        return;
    }
    printf("%s\n  %svalidation loss %.4g without matching, %.4g with it\n",
           matching->backed_off ? "which did damage, so the model is the one with lambda 0"
           : matching->damage != DAMAGE_NONE ? "which seems to do damage"
           : is_large_move(target, matching)
               ? "which moved the predictions far; only test labels can show if that helps"
               : "with no sign of damage",
           target_has_classes(target) ? "" : "standardised ", evidence->reference_loss,
           evidence->matched_loss);
    const char *verb = matching->backed_off ? "would have moved" : "moved";
    if (target_has_classes(target))
        printf("  it %s %.1f%% of the test rows' mean probability between classes\n", verb,
               100 * evidence->moved);
    else
        printf("  it %s the mean test prediction from %.4g to %.4g (%+.2f deviations)\n", verb,
               matching->reference_mean[0], matching->mean[0], evidence->moved);
}

void print_train(const Run *run, const void *result) {
    (void)run;
    const Training *training = result;
    const TrainPlan *plan = &training->plan;
    const TrainOutcome *outcome = &training->outcome;
    const Target *target = &training->data.target;
    printf("\nModel: %s, %s of %s", method_name(training_method(training)).text,
           target_task_name(target), target->name);
    if (target_has_classes(target))
        printf(" (%d classes)", target->classes.count);
    if (plan->members > 1)
        printf(", the average of %d", plan->members);
    if (plan->is_auto || training->arguments.options.why) {
        printf("\nWhy: ");
        print_name(training_why(training).text, sizeof(Why));
    }
    printf("\nTraining: %s steps of %s rows", text_count(plan->steps).text,
           text_count(plan->batch).text);
    if (outcome->steps_kept < plan->steps)
        printf("; later steps overfitted, so step %s is kept",
               text_count(outcome->steps_kept).text);
    putchar('\n');
    print_metrics("Validation", &outcome->validation.metrics);
    if (plan->lambda > 0)
        print_matching(target, &outcome->matching, plan->lambda);
    print_missing_rates(training);
    printf("\nWrote %s\n", training->arguments.out);
}

void print_mask(const Run *run, const void *result) {
    (void)run;
    const Training *training = result;
    const CopiesPlan *copies = &training->arguments.copies;
    print_missing_rates(training);
    printf("\nWrote %s rows to %s: %s%s under %s masks\n",
           text_count(copies_rows(copies, &training->inputs.train)).text, training->arguments.out,
           copies->keeps_original ? "the original, then " : "",
           copies->copies == 1 ? "a copy" : "copies",
           text_choice(MASKER_NAMES, training->plan.masker.kind).text);
}

void print_predict(const Run *run, const void *result) {
    (void)run;
    const Prediction *prediction = result;
    const WeightSummary *weights = &prediction->weights;
    const int64_t rows = prediction->data.table.rows.total;
    print_metrics("Metrics", &prediction->metrics);
    if (prediction->saved->gives_weights)
        printf("Weights: mean %.4g, at most %.4g, effective sample size %s\n", weights->mean,
               weights->max,
               text_count(isfinite(weights->effective_size) ? llrint(weights->effective_size) : 0)
                   .text);
    if (prediction->out)
        printf("Wrote %s row%s to %s\n", text_count(rows).text, rows == 1 ? "" : "s",
               prediction->out);
}
