#include "run/kmm.h"
#include "command/columns.h"
#include "command/command.h"
#include "command/study.h"
#include "kmm/option_table.h"
#include "mmd/sigma_option.h"
#include "report/table_pages.h"

#define AT(field) offsetof(KmmArguments, field)

static const Option kernel_options[] = {SIGMA_OPTION(AT(sigma), SIGMA_HELP), {0}};
static const Option output_options[] = {
    {"out", OPTION_OUTPUT, AT(out), "FILE.h5|.csv|.parquet",
     .help =
         "A weight for each training row, in input order. Without it, only the summary is printed"},
    {"save-model", OPTION_OUTPUT, AT(model), "FILE.h5",
     .help = "A model with which predict weighs new rows; for the default method, and landmark"},
    {0}};

static const OptionGroup groups[] = {{"Tables", study_table_options, .offset = AT(inputs)},
                                     {"Tables", row_weight_options, .offset = AT(inputs)},
                                     {"Surveys and treatments", study_options, .offset = AT(study)},
                                     {"Output", .options = output_options},
                                     REPORT_GROUP("Output"),
                                     {"Output", writing_options, .offset = AT(inputs)},
                                     {"Method", kmm_option_table, .offset = AT(kmm)},
                                     {"Method", .options = kernel_options},
                                     {"Method", balance_options, .offset = AT(study)},
                                     {"Columns", column_options, .offset = AT(inputs)},
                                     {"Reading text", reading_options, .offset = AT(inputs)},
                                     {"Memory", memory_options, .offset = AT(inputs)},
                                     {0}};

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
    const KmmPlan *plan = &result->plan;
    const KmmOutcome *outcome = &result->outcome;
    const Mismatch mismatch = result->diagnosis.mismatch;
    json_t *facts =
        json_pack("{s:I, s:o, s:o, s:o, s:{s:i, s:i}, s:o, s:o, s:o, s:o}", "n_test",
                  (json_int_t)plan->n_test, "sigma",
                  json_numbers(plan->bandwidths.sigma, plan->bandwidths.count), "mmd2_before",
                  json_number(mismatch.before), "mmd2_after", json_number(mismatch.after),
                  "mmd2_rows", "train", mismatch.train_rows, "test", mismatch.test_rows, "support",
                  support_to_json(&result->diagnosis.support), "interactions",
                  interactions_to_json(&result->diagnosis.columns), "solves",
                  solves_to_json(outcome), "columns", columns_to_json(&result->diagnosis.columns));
    json_object_set_new(facts, "kernel",
                        json_text(text_choice(KMM_KERNEL_NAMES, plan->kernel).text));
    json_object_set_new(facts, "terms", terms_to_json(&outcome->terms, plan->encoder));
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

static json_t *to_json(const Run *run, const void *untyped) {
    if (run->dry_run)
        return json_object();
    const KmmResult *result = untyped;
    const bool is_raking = result->margins.path, has_converged = result->outcome.unconverged == 0;
    const WeightSummary weights = result->diagnosis.weights;
    json_t *facts =
        json_pack("{s:s, s:I, s:b, s:o, s:{s:o, s:o, s:o, s:f, s:f}}", "method",
                  is_raking ? "raking" : kmm_method_name(result->plan.method).text, "n_train",
                  (json_int_t)result->plan.n_train, "converged", has_converged, "ess",
                  json_number(weights.effective_size), "weights", "min", json_number(weights.min),
                  "max", json_number(weights.max), "mean", json_number(weights.mean),
                  "share_at_zero", weights.share_at_zero, "share_at_bound", weights.share_at_bound);
    study_add_to_json(result, facts);
    if (!is_raking)
        json_object_update_new(facts, comparison_to_json(result));
    if (has_converged)
        json_object_set_new(facts, "out", json_text(result->out));
    return facts;
}

static void set_defaults(void *arguments) {
    *(KmmArguments *)arguments = kmm_default_arguments();
}

static Status compute(Run *run, void *arguments, void *result) {
    return run_kmm(run, arguments, result);
}

static Status write_files(Run *run, const void *arguments, void *result) {
    return kmm_write(run, arguments, result);
}

static Status page(Run *run, const void *result, FILE *out) {
    return page_of_kmm(out, run, result);
}

static void release(void *result) {
    kmm_result_release(result);
}

const Command kmm_command = {
    .name = "kmm",
    .purpose = "Weigh the training rows so that they resemble the test rows",
    .usage = "--train FILE --test FILE [--out FILE] [OPTIONS]",
    .example = "mpirun -n 64 mmd_dist kmm --train train.h5 --test test.h5 --target y --out "
               "weights.h5",
    .groups = groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT | TAKES_DRY_RUN,
    .arguments_size = sizeof(KmmArguments),
    .set_defaults = set_defaults,
    .result_size = sizeof(KmmResult),
    .compute = compute,
    .write = write_files,
    .to_json = to_json,
    .page = page,
    .release = release,
};
