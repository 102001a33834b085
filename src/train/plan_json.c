#include "train/plan.h"

#include "store/json.h"

static json_t *choice(const char *words, int index) {
    return json_string(text_choice(words, index).text);
}

static json_t *hidden_widths(const NetworkSpec *spec) {
    json_t *widths = json_array();
    for (int layer = 0; layer < spec->layer_count - 1; layer++)
        json_array_append_new(widths, json_integer(network_spec_width(spec, layer)));
    return widths;
}

static json_t *sigmas(const Bandwidths *bandwidths) {
    return json_numbers(bandwidths->sigma, bandwidths->count);
}

static json_t *predictor_settings(const TrainPlan *plan) {
    return json_pack("{s:s, s:o, s:I, s:I, s:o, s:f, s:I, s:i}", "method",
                     method_name(plan->is_auto ? METHOD_AUTO : plan->method).text, "hidden",
                     hidden_widths(&plan->predictor.spec), "steps", (json_int_t)plan->steps,
                     "batch", (json_int_t)plan->batch, "optimiser",
                     choice(OPTIMISER_NAMES, plan->predictor.optimiser), "learning_rate",
                     plan->predictor.rate, "validation_rows", (json_int_t)plan->validation_rows,
                     "ensemble", plan->members);
}

static json_t *matching_settings(const TrainPlan *plan) {
    return json_pack("{s:f, s:o, s:o, s:I}", "lambda", plan->lambda, "sigma",
                     sigmas(&plan->matching.bandwidths), "guard",
                     choice("off|reports|decides", plan->guard), "test_batch",
                     (json_int_t)plan->test_batch);
}

static json_t *learned_masker_settings(const TrainPlan *plan) {
    const MaskerPlan *masker = &plan->masker;
    const int64_t batch = masker->solo_steps > 0 ? masker->solo_batch : plan->batch;
    return json_pack("{s:o, s:I, s:I, s:o, s:f, s:[f, f], s:o}", "masker_hidden",
                     hidden_widths(&masker->learner.spec), "masker_steps",
                     (json_int_t)masker->steps, "masker_batch", (json_int_t)batch, "optimiser",
                     choice(OPTIMISER_NAMES, masker->learner.optimiser), "masker_learning_rate",
                     masker->learner.rate, "temperature", masker->first_temperature,
                     masker->last_temperature, "masker_sigma", sigmas(&masker->bandwidths));
}

json_t *plan_to_json(const TrainPlan *plan) {
    json_t *settings = plan->steps > 0 ? predictor_settings(plan) : json_object();
    int failures = json_object_set_new(settings, "seed", json_integer((json_int_t)plan->seed));
    failures |= json_object_set_new(settings, "arch", choice(ARCH_NAMES, plan->arch));
    // Scripts may read any key that the earlier defaults gave, which matched and learned masks.
    const bool replaces_learned = plan->is_auto || plan->masker.kind == MASKER_PATTERN;
    if (plan->is_auto)
        failures |= json_object_update_new(
            settings, json_pack("{s:s, s:f}", "chosen_method", method_name(plan->method).text,
                                "weight_decay", plan->predictor.weight_decay));
    if (plan->matching.kind != MATCH_NOTHING || plan->is_auto)
        failures |= json_object_update_new(settings, matching_settings(plan));
    if (method_masks(plan->method) || plan->is_auto)
        failures |=
            json_object_set_new(settings, "masker", choice(MASKER_NAMES, plan->masker.kind));
    if (plan->masker.kind == MASKER_ERASE)
        failures |=
            json_object_set_new(settings, "erase_area", json_numbers(plan->masker.erased_area, 2));
    if (masker_learns(&plan->masker) || replaces_learned)
        failures |= json_object_update_missing_new(settings, learned_masker_settings(plan));
    if (failures)
        json_release(&settings);
    return settings;
}
