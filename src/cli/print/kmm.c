#include "cli/print/kmm.h"

#include "base/text.h"
#include "cli/print/print.h"

#include <math.h>

static json_t *describe_solves(const KmmOutcome *outcome) {
    return json_pack("{s:I, s:I, s:I, s:o, s:I, s:I}", "count", (json_int_t)outcome->solves,
                     "unconverged", (json_int_t)outcome->unconverged, "steps",
                     (json_int_t)outcome->steps, "residual", json_number(outcome->residual),
                     "extra_samples", (json_int_t)outcome->extra_samples, "busy_ranks",
                     (json_int_t)outcome->busy_ranks);
}

Status kmm_summary_fill(const KmmPlan *plan, const KmmOutcome *outcome, const Diagnosis *diagnosis,
                        json_t *summary) {
    const WeightSummary weights = diagnosis->weights;
    const Mismatch mismatch = diagnosis->mismatch;
    json_t *facts = json_pack(
        "{s:s, s:I, s:I, s:o, s:b, s:o, s:{s:o, s:o, s:o, s:f, s:f}, s:o, s:o, s:{s:i, s:i}, "
        "s:{s:f, s:f}, s:o}",
        "method", kmm_method_name(plan->method).text, "n_train", (json_int_t)plan->n_train,
        "n_test", (json_int_t)plan->n_test, "sigma",
        json_numbers(plan->bandwidths.sigma, plan->bandwidths.count), "converged",
        outcome->unconverged == 0, "ess", json_number(weights.effective_size), "weights", "min",
        json_number(weights.min), "max", json_number(weights.max), "mean",
        json_number(weights.mean), "share_at_zero", weights.share_at_zero, "share_at_bound",
        weights.share_at_bound, "mmd2_before", json_number(mismatch.before), "mmd2_after",
        json_number(mismatch.after), "mmd2_rows", "train", mismatch.train_rows, "test",
        mismatch.test_rows, "support", "share_outside_range", diagnosis->support.share_outside,
        "share_remote", diagnosis->support.share_remote, "solves", describe_solves(outcome));
    if (plan->compress)
        json_object_set_new(facts, "compression",
                            json_pack("{s:f, s:f}", "rms_error", outcome->compression_rms_error,
                                      "max_error", outcome->compression_worst_error));
    if (plan->method == KMM_LANDMARK)
        json_object_set_new(facts, "landmarks",
                            json_pack("{s:i, s:f, s:f}", "count", outcome->landmarks,
                                      "train_coverage", outcome->train_coverage, "test_coverage",
                                      outcome->test_coverage));
    return json_object_update_new(summary, facts) == 0 ? STATUS_OK
                                                       : FAIL("out of memory for the summary");
}

static void print_method(const json_t *summary) {
    const json_t *settings = json_object_get(summary, "settings");
    const json_t *solves = json_object_get(summary, "solves");
    printf("\nMethod: %s, ridge %g, ", json_text_at(summary, "method"),
           json_number_at(settings, "ridge"));
    print_sigma(summary);
    if (json_number_at(settings, "samples") > 1 || json_number_at(solves, "extra_samples") > 0)
        printf(", %s samples of %s rows",
               text_count(llrint(json_number_at(settings, "samples") +
                                 json_number_at(solves, "extra_samples")))
                   .text,
               text_count_at(settings, "sample_size").text);
    if (json_number_at(settings, "shards") > 1)
        printf(", %s test shards", text_count_at(settings, "shards").text);
    if (json_is_true(json_object_get(summary, "converged")))
        printf("\n  Solves              %s%s converged",
               json_number_at(solves, "count") > 1 ? "all " : "",
               text_count_at(solves, "count").text);
    else
        printf("\n  Solves              %s of %s DID NOT CONVERGE",
               text_count_at(solves, "unconverged").text, text_count_at(solves, "count").text);
    printf(", residual %.2g\n", json_number_at(solves, "residual"));

    const json_t *compression = json_object_get(summary, "compression");
    if (compression)
        printf("  Compression         %s landmarks a shard; kernel means off by %.2g (at worst "
               "%.2g) on a sample\n",
               text_count_at(settings, "landmarks").text, json_number_at(compression, "rms_error"),
               json_number_at(compression, "max_error"));
    const json_t *landmarks = json_object_get(summary, "landmarks");
    if (landmarks)
        printf("  Landmarks           %s, covering %.1f%% of the training and %.1f%% of the test "
               "rows' kernel\n",
               text_count_at(landmarks, "count").text,
               100 * json_number_at(landmarks, "train_coverage"),
               100 * json_number_at(landmarks, "test_coverage"));
}

// An estimate can fall below 0, and is then raised to it.
static void print_mmd2(double value, bool is_estimate, const char *when) {
    if (is_estimate && value == 0)
        printf("too small to measure %s", when);
    else
        printf("%.3g %s", value, when);
}

static void print_weights(const json_t *summary) {
    const json_t *weights = json_object_get(summary, "weights"),
                 *rows = json_object_get(summary, "mmd2_rows");
    const char *out = json_string_value(json_object_get(summary, "out"));
    const double n_train = json_number_at(summary, "n_train");
    printf("\nWeights: %s%s\n", out ? "written to " : "not written", out ? out : "");
    printf("  Effective rows      %s of %s (%.1f%%)\n", text_count_at(summary, "ess").text,
           text_count_at(summary, "n_train").text, 100 * json_number_at(summary, "ess") / n_train);
    printf("  Range               %.3g to %.3g, mean %.4g\n", json_number_at(weights, "min"),
           json_number_at(weights, "max"), json_number_at(weights, "mean"));
    printf("  At the limits       %.1f%% at 0, %.1f%% at the bound of %g\n",
           100 * json_number_at(weights, "share_at_zero"),
           100 * json_number_at(weights, "share_at_bound"),
           json_number_at(json_object_get(summary, "settings"), "bound"));
    const bool is_estimate = json_number_at(rows, "train") < n_train ||
                             json_number_at(rows, "test") < json_number_at(summary, "n_test");
    printf("  MMD²                ");
    print_mmd2(json_number_at(summary, "mmd2_before"), is_estimate, "before, ");
    print_mmd2(json_number_at(summary, "mmd2_after"), is_estimate, "after");
    if (is_estimate)
        printf(" (estimated on %s + %s rows)", text_count_at(rows, "train").text,
               text_count_at(rows, "test").text);
    putchar('\n');
}

void kmm_summary_print(const json_t *summary) {
    print_inputs(summary);
    print_method(summary);
    print_weights(summary);
    print_shifts(summary);
    print_time(summary);
}
