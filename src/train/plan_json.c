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

static json_t *network_settings(const TrainPlan *plan) {
    return json_pack("{s:o, s:I, s:I, s:o, s:f, s:i, s:o}", "hidden",
                     hidden_widths(&plan->predictor.spec), "steps", (json_int_t)plan->steps,
                     "batch", (json_int_t)plan->batch, "optimiser",
                     choice(OPTIMISER_NAMES, plan->predictor.optimiser), "learning_rate",
                     plan->predictor.rate, "ensemble", plan->members, "rounds",
                     plan->rounds > 1 ? json_integer(plan->rounds) : json_null());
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

// Takes over `group`. Returns nonzero if memory runs out.
static int add_group(json_t *settings, bool applies, json_t *group) {
    const char *key;
    json_t *value;
    json_object_foreach(group, key, value) {
        if (!applies)
            json_object_set_new(group, key, json_null());
    }
    return json_object_update_missing_new(settings, group);
}

json_t *plan_to_json(const TrainPlan *plan) {
    const MaskerPlan *masker = &plan->masker;
    const bool masks = method_masks(plan->method);
    json_t *settings = plan_has_model(plan)
                           ? json_pack("{s:s, s:I}", "method",
                                       method_name(plan->is_auto ? METHOD_AUTO : plan->method).text,
                                       "validation_rows", (json_int_t)plan->validation_rows)
                           : json_object();
    int failures = add_group(settings, true,
                             json_pack("{s:I, s:o}", "seed", (json_int_t)plan->seed, "arch",
                                       choice(ARCH_NAMES, plan->arch)));
    if (plan_has_model(plan)) {
        failures |= add_group(settings, plan->steps > 0, network_settings(plan));
        failures |= add_group(settings, plan->is_auto,
                              json_pack("{s:s}", "chosen_method", plan_method_name(plan).text));
        failures |= add_group(settings, plan->is_auto && plan->steps > 0,
                              json_pack("{s:f}", "weight_decay", plan->predictor.weight_decay));
        failures |= add_group(settings, plan->lambda > 0, matching_settings(plan));
    }
    failures |= add_group(settings, masks,
                          json_pack("{s:o}", "masker", choice(MASKER_NAMES, masker->kind)));
    failures |= add_group(settings, masker->kind == MASKER_ERASE,
                          json_pack("{s:o}", "erase_area", json_numbers(masker->erased_area, 2)));
    failures |= add_group(settings, masker_learns(masker), learned_masker_settings(plan));
    if (failures)
        json_release(&settings);
    return settings;
}
