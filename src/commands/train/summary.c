// train's result as text and as JSON, with the parts that mask shares.
#include "commands/train/training.h"

#include "base/top_items.h"
#include "commands/shared/clusters.h"
#include "commands/shared/summary.h"
#include "judge/training.h"

#include <math.h>

void print_missing_rates(const Training *training) {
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

static void print_expected_error(const Training *training) {
    const ExpectedError *expected = &training->expected;
    printf("\nExpected test %s: ", error_title(&training->data.target));
    if (error_is_known(training_facts(training)))
        printf("%s (95%% interval %s to %s); a constant would have %s\n",
               text_figure(expected->forecast).text, text_figure(expected->low).text,
               text_figure(expected->high).text, text_figure(expected->constant).text);
    else
        printf("unknown, since %s\n", expected->is_measured
                                          ? "the tables do not overlap"
                                          : "too few labelled rows were held out");
}

static void print_parts(const Training *training) {
    const TrainPlan *plan = &training->plan;
    const Model *model = &training->model;
    if (model_has_trees(model))
        printf("Trees: %s, with %.0f%% of the say\n",
               text_count(forest_tree_count(&model->forest)).text,
               100 * (1 - model->network_share));
    if (model->members == 0)
        return;
    printf("Networks: %d, of %s%s steps of %s rows", model->members,
           plan->rounds > 1 ? "up to " : "", text_count(plan->steps).text,
           text_count(plan->batch).text);
    if (training->outcome.steps_kept < plan->steps)
        printf("; later steps did not help, so step %s is kept",
               text_count(training->outcome.steps_kept).text);
    putchar('\n');
}

void train_print(const void *state) {
    const Training *training = state;
    const TrainPlan *plan = &training->plan;
    const TrainOutcome *outcome = &training->outcome;
    const Target *target = &training->data.target;
    print_expected_error(training);
    printf("\nModel: %s %s, %s of %s", plan_method_name(plan).text,
           text_choice(ARCH_NAMES, plan->arch).text, target_task_name(target), target->name);
    if (target_has_classes(target))
        printf(" (%d classes)", target->classes.count);
    if (plan->is_auto || training->arguments.options.why) {
        printf("\nWhy: ");
        print_name(training->plan.choice.why, WHY_SIZE);
    }
    putchar('\n');
    print_parts(training);
    print_metrics("Validation", &outcome->validation.metrics);
    if (training->held_out_by && outcome->validation.metrics.rows > 0) {
        printf("  rows were held out together by ");
        print_name(training->held_out_by, WHY_SIZE);
        putchar('\n');
    }
    if (plan->lambda > 0)
        print_matching(target, &outcome->matching, plan->lambda);
    print_missing_rates(training);
    printf("\nWrote %s\n", training->arguments.out);
}

static json_t *missing_rates_to_json(const MissingRates *rates, bool masks) {
    json_t *list = json_array();
    for (const MissingRate *rate = rates->of; rate && rate < rates->of + rates->count; rate++)
        json_array_append_new(list,
                              json_pack("{s:o, s:f, s:f, s:o}", "column", json_text(rate->column),
                                        "train", rate->train, "test", rate->test, "masked",
                                        json_number(masks ? rate->masked : NAN)));
    return list;
}

// A curve that was never drawn is null.
static json_t *history_to_json(const TrainOutcome *outcome) {
    static const char *const optional[] = {"mmd2", "masker_mmd2", "reference_task",
                                           "reference_validation", "trees"};
    json_t *history = curves_to_json(outcome->curves);
    for (int i = 0; i < LENGTH_OF(optional); i++)
        if (!json_object_get(history, optional[i]))
            json_object_set_new(history, optional[i], json_null());
    return history;
}

json_t *training_to_json(const Run *run, const Training *training) {
    const TrainOutcome *outcome = &training->outcome;
    const bool masks = method_masks(training->plan.method);
    json_t *json =
        json_pack("{s:I, s:I}", "n_train", (json_int_t)training->data.train.matrix.rows.total,
                  "n_test", (json_int_t)training->data.test.matrix.rows.total);
    if (!run->dry_run)
        json_object_update_new(json, json_pack("{s:o*, s:o, s:o}", "missing_rates",
                                               masks || training->plan.is_auto
                                                   ? missing_rates_to_json(&outcome->missing, masks)
                                                   : NULL,
                                               "history", history_to_json(outcome), "out",
                                               json_text(training->arguments.out)));
    return json;
}

// A number, or each class's probability.
static json_t *mean_to_json(const Target *target, const double *mean) {
    if (!target_has_classes(target))
        return json_number(mean[0]);
    json_t *shares = json_object();
    for (int k = 0; k < target->classes.count; k++)
        json_object_set_new(shares, target->classes.names[k], json_number(mean[k]));
    return shares;
}

static json_t *matching_to_json(const Target *target, const MatchingOutcome *matching,
                                double lambda) {
    static const char *const damage_names[] = {"none", "loss", "gap", "move"};
    const GuardEvidence *evidence = &matching->evidence;
    json_t *json =
        json_pack("{s:f, s:b, s:o}", "lambda_tried", lambda, "backed_off", matching->backed_off,
                  "mean_prediction", mean_to_json(target, matching->mean));
    if (!matching->is_guarded)
        return json;
    const double lost =
        skill_lost(evidence->matched_loss, evidence->reference_loss, evidence->constant_loss);
    json_object_set_new(json, "reference_mean_prediction",
                        mean_to_json(target, matching->reference_mean));
    set_number(json, "moved", evidence->moved);
    json_object_set_new(json, "damage", json_string(damage_names[matching->damage]));
    set_number(json, "validation_loss", evidence->matched_loss);
    set_number(json, "reference_validation_loss", evidence->reference_loss);
    set_number(json, "skill_lost", lost);
    set_number(json, "gap", evidence->gap);
    set_number(json, "reference_gap", evidence->reference_gap);
    set_number(json, "familiar_share", evidence->familiar_share);
    set_number(json, "familiar_move", evidence->familiar_move);
    json_object_set_new(json, "large_move", json_boolean(is_large_move(target, matching)));
    return json;
}

static json_t *score_to_json(const HeldOutScore *score) {
    json_t *json = metrics_to_json(&score->metrics);
    if (score->metrics.rows > 0) {
        set_number(json, "loss", score->loss);
        set_number(json, "constant_loss", score->constant_loss);
    }
    return json;
}

static json_t *expected_error_to_json(const Training *training) {
    const ExpectedError *expected = &training->expected;
    const double unless_known = error_is_known(training_facts(training)) ? 0 : NAN,
                 unless_measured = expected->is_measured ? 0 : NAN;
    json_t *json = json_pack("{s:s}", "metric", error_metric(&training->data.target));
    set_number(json, "forecast", expected->forecast + unless_known);
    set_number(json, "low", expected->low + unless_known);
    set_number(json, "high", expected->high + unless_known);
    set_number(json, "constant", expected->constant + unless_known);
    set_number(json, "held_out", expected->held_out + unless_measured);
    set_number(json, "effective_rows", expected->effective_rows + unless_measured);
    return json;
}

static json_t *blend_to_json(const Training *training) {
    const Blend *blend = &training->outcome.blend;
    json_t *json = json_pack(
        "{s:I, s:i, s:f}", "trees", (json_int_t)forest_tree_count(&training->model.forest),
        "networks", training->model.members, "network_share", training->model.network_share);
    const double unless_held_out = training->outcome.validation.metrics.rows > 0 ? 0 : NAN;
    set_number(json, "tree_loss", blend->of_trees + unless_held_out);
    set_number(json, "network_loss", blend->of_networks + unless_held_out);
    return json;
}

json_t *train_to_json(const Run *run, const void *state) {
    const Training *training = state;
    const TrainOutcome *outcome = &training->outcome;
    const Target *target = &training->data.target;
    json_t *json = json_pack("{s:o*, s:s, s:o, s:o, s:I, s:o, s:o?, s:o*}", "expected_error",
                             run->dry_run ? NULL : expected_error_to_json(training), "method",
                             plan_method_name(&training->plan).text, "why",
                             json_text(training->plan.choice.why), "target", target_to_json(target),
                             "unlabelled_rows", (json_int_t)training->unlabelled_rows, "clusters",
                             inputs_clusters_to_json(&training->inputs), "held_out_by",
                             training->held_out_by ? json_text(training->held_out_by) : NULL,
                             "blend", run->dry_run ? NULL : blend_to_json(training));
    if (!run->dry_run && (training->plan.lambda > 0 || training->plan.is_auto))
        json_object_set_new(json, "matching",
                            training->plan.lambda > 0 ? matching_to_json(target, &outcome->matching,
                                                                         training->plan.lambda)
                                                      : json_null());
    if (!run->dry_run)
        json_object_update_new(json, json_pack("{s:f, s:I, s:o}", "lambda", outcome->lambda,
                                               "steps_kept", (json_int_t)outcome->steps_kept,
                                               "validation", score_to_json(&outcome->validation)));
    if (json_object_update_new(json, training_to_json(run, training)) != 0)
        json_release(&json);
    return json;
}
