#include "commands/kmm/kmm.h"

#include "commands/kmm/part_views.h"
#include "commands/kmm/study_views.h"
#include "commands/shared/clusters.h"
#include "commands/shared/summary.h"

static json_t *solves_to_json(const KmmOutcome *outcome) {
    return json_pack("{s:I, s:I, s:I, s:o, s:I, s:I}", "count", (json_int_t)outcome->solves,
                     "unconverged", (json_int_t)outcome->unconverged, "steps",
                     (json_int_t)outcome->steps, "residual", json_number(outcome->residual),
                     "extra_samples", (json_int_t)outcome->extra_samples, "busy_ranks",
                     (json_int_t)outcome->busy_ranks);
}

static json_t *terms_to_json(const LearnedTerms *terms, const Encoder *encoder) {
    json_t *list = json_array();
    for (const LearnedTerm *term = terms->terms; term < terms->terms + terms->count; term++) {
        json_t *columns = json_array();
        for (int c = 0; c < term->column_count; c++)
            json_array_append_new(columns, json_text(encoder->sources[term->columns[c]].name));
        json_array_append_new(list, json_pack("{s:o, s:s, s:o}", "columns", columns, "kind",
                                              text_choice(EFFECT_NAMES, term->kind).text,
                                              "strength", json_number(term->strength)));
    }
    return list;
}

// What only a run that compares two sets of rows has.
static json_t *comparison_to_json(const KmmResult *result) {
    const KmmPlan *plan = &result->weighing.plan;
    const KmmOutcome *outcome = &result->fitted.outcome;
    const Mismatch mismatch = result->diagnosis.mismatch;
    json_t *facts =
        json_pack("{s:I, s:o, s:o, s:o, s:{s:i, s:i}, s:o}", "n_test", (json_int_t)plan->n_test,
                  "sigma", json_numbers(plan->bandwidths.sigma, plan->bandwidths.count),
                  "mmd2_before", json_number(mismatch.before), "mmd2_after",
                  json_number(mismatch.after), "mmd2_rows", "train", mismatch.train_rows, "test",
                  mismatch.test_rows, "solves", solves_to_json(outcome));
    add_shifts_to_json(&result->diagnosis, facts);
    json_object_set_new(facts, "clusters", inputs_clusters_to_json(&result->inputs));
    json_object_set_new(facts, "kernel",
                        json_text(text_choice(KMM_KERNEL_NAMES, plan->kernel).text));
    json_object_set_new(facts, "kernel_implied_by", json_text(plan->gaussian_reason));
    json_object_set_new(facts, "terms",
                        plan->kernel == KMM_LEARNED ? terms_to_json(&outcome->terms, plan->encoder)
                                                    : json_null());
    if (plan->kernel == KMM_LEARNED)
        json_object_set_new(facts, "learned",
                            json_pack("{s:o, s:o, s:o}", "n_eff", json_number(outcome->n_eff),
                                      "test_share_left_out", json_number(outcome->share_left_out),
                                      "kernel_strength", json_number(outcome->kernel_strength)));
    if (plan->compress)
        json_object_set_new(facts, "compression",
                            json_pack("{s:f, s:f}", "rms_error", outcome->compression_rms_error,
                                      "max_error", outcome->compression_worst_error));
    if (plan->method == KMM_LANDMARK)
        json_object_set_new(facts, "landmarks",
                            json_pack("{s:i, s:f, s:f}", "count", outcome->landmarks,
                                      "train_coverage", outcome->train_coverage, "test_coverage",
                                      outcome->test_coverage));
    return facts;
}

static json_t *margins_to_json(const Margins *margins) {
    json_t *list = json_array();
    for (const Margin *margin = margins->of; margin && margin < margins->of + margins->count;
         margin++) {
        json_t *object = json_pack("{s:o, s:o}", "column", json_text(margin->column), "level",
                                   json_text(margin->level));
        set_number(object, "target", margin->target);
        set_number(object, "unweighted", margin->unweighted);
        set_number(object, "weighted", margin->weighted);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *unmatched_to_json(const ExactMeans *means, const Encoder *encoder) {
    json_t *list = json_array();
    for (int s = 0; s < encoder->source_count; s++)
        if (means->is_unmatched[s])
            json_array_append_new(list, json_text(encoder->sources[s].name));
    return list;
}

static void add_study(const KmmResult *result, json_t *facts) {
    const Treatment *treatment = &result->treatment;
    json_object_set_new(facts, "estimates", estimates_to_json(&result->estimates));
    if (treatment->column)
        json_object_set_new(facts, "arms", arm_means_to_json(&result->estimates));
    if (result->margins.path) {
        json_object_set_new(facts, "margins", margins_to_json(&result->margins));
        json_object_set_new(facts, "clusters", inputs_clusters_to_json(&result->inputs));
    }
    if (result->keys.of_draws.name)
        json_object_set_new(facts, "interval_clusters", json_text(result->keys.of_draws.name));
    if (result->shared_clusters.is_balanced)
        json_object_set_new(facts, "balanced_clusters", json_text(result->shared_clusters.name));
    if (result->fitted.means.is_asked)
        json_object_set_new(facts, "unmatched_columns",
                            unmatched_to_json(&result->fitted.means, &result->inputs.encoder));
    if (treatment->column)
        json_object_set_new(facts, "treatment", treatment_to_json(result));
    if (result->groups.count > 0)
        json_object_set_new(facts, "groups", groups_to_json(result));
}

json_t *kmm_to_json(const Run *run, const void *state) {
    if (run->dry_run)
        return json_object();
    const KmmResult *result = state;
    const bool is_raking = result->margins.path,
               has_converged = result->fitted.outcome.unconverged == 0;
    const WeightSummary weights = result->diagnosis.weights;
    json_t *facts = json_pack(
        "{s:s, s:I, s:b, s:o, s:{s:o, s:o, s:o, s:f, s:f}}", "method",
        is_raking ? "raking" : kmm_method_name(result->weighing.plan.method).text, "n_train",
        (json_int_t)result->weighing.plan.n_train, "converged", has_converged, "ess",
        json_number(weights.effective_size), "weights", "min", json_number(weights.min), "max",
        json_number(weights.max), "mean", json_number(weights.mean), "share_at_zero",
        weights.share_at_zero, "share_at_bound", weights.share_at_bound);
    add_study(result, facts);
    if (!is_raking)
        json_object_update_new(facts, comparison_to_json(result));
    if (has_converged)
        json_object_set_new(facts, "out", json_text(result->arguments.out));
    return facts;
}
