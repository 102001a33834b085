#include "run/mmd.h"
#include "command/columns.h"
#include "command/command.h"
#include "mmd/landmarks.h"
#include "mmd/sigma_option.h"
#include "report/table_pages.h"

#define AT(field) offsetof(MmdArguments, field)

static const Option options[] = {
    SIGMA_OPTION(AT(sigma), SIGMA_HELP),
    {"weights", OPTION_INPUT, AT(weights), "FILE",
     .help = "Weigh the training rows, as with the output of kmm"},
    {"permutations", OPTION_INTEGER, AT(permutations), "N",
     .help = "Test for a shift; 999 gives p to a resolution of 0.001", .max = 1e7},
    {"landmarks", OPTION_INTEGER, AT(landmarks), "R",
     .help = "Approximate from R landmark rows, in time linear in the rows; 512 suits most tables",
     .min = 1, .max = MAX_LANDMARKS},
    {"exact", OPTION_FLAG, AT(is_exact),
     .help = "Sum over all pairs of rows even in a test of over 100,000 rows, which otherwise uses "
             "512 landmarks"},
    {0}};

static const OptionGroup groups[] = {{"Tables", pair_options, .offset = AT(inputs)},
                                     {"Tables", row_weight_options, .offset = AT(inputs)},
                                     {"Statistic", .options = options},
                                     REPORT_GROUP("Output"),
                                     {"Columns", column_options, .offset = AT(inputs)},
                                     {"Reading", reading_options, .offset = AT(inputs)},
                                     {"Memory", memory_options, .offset = AT(inputs)},
                                     {0}};

static json_t *to_json(const Run *run, const void *untyped) {
    (void)run;
    const MmdResult *result = untyped;
    const TablePair *tables = &result->tables;
    const PermutationTest *test = &result->test;
    json_t *facts = json_pack(
        "{s:o, s:o, s:b, s:b, s:o, s:I, s:I, s:o}", "mmd2", json_number(result->estimate.biased),
        "mmd2_unbiased", json_number(result->estimate.unbiased), "approximate",
        result->landmarks > 0, "weighted", result->weights != NULL, "sigma",
        json_numbers(tables->bandwidths.sigma, tables->bandwidths.count), "n_train",
        (json_int_t)tables->train->rows.total, "n_test", (json_int_t)tables->test->rows.total,
        "columns", columns_to_json(&result->diagnosis.columns));
    json_object_set_new(facts, "interactions", interactions_to_json(&result->diagnosis.columns));
    json_object_set_new(facts, "support", support_to_json(&result->diagnosis.support));
    if (result->landmarks > 0)
        json_object_update_new(facts,
                               json_pack("{s:i, s:{s:o, s:o}}", "landmarks", result->landmarks,
                                         "coverage", "train", json_number(result->train_coverage),
                                         "test", json_number(result->test_coverage)));
    if (test->count == 0)
        return facts;
    for (int i = 0; i < result->diagnosis.columns.count; i++) {
        const double p =
            test->column_p[result->diagnosis.columns.of[i].source - result->inputs.encoder.sources];
        json_object_set_new(json_array_get(json_object_get(facts, "columns"), i), "p_value",
                            json_real(p));
    }
    json_object_update_new(facts, json_pack("{s:f, s:f, s:f, s:I, s:o}", "p_combined",
                                            test->p_combined, "p_value", test->p_value,
                                            "p_resolution", test_resolution(test), "permutations",
                                            (json_int_t)test->count, "permuted_mmd2",
                                            json_numbers(test->values, test_shown_values(test))));
    return facts;
}

static Status compute(Run *run, void *arguments, void *result) {
    return run_mmd(run, arguments, result);
}

static Status page(Run *run, const void *result, FILE *out) {
    return page_of_mmd(out, run, result);
}

static void release(void *result) {
    mmd_result_release(result);
}

const Command mmd_command = {
    .name = "mmd",
    .purpose = "Measure and test the shift between two tables",
    .usage = "--train FILE --test FILE [OPTIONS]",
    .example = "mpirun -n 4 mmd_dist mmd --train old.csv --test new.csv --permutations 999",
    .groups = groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT,
    .arguments_size = sizeof(MmdArguments),
    .result_size = sizeof(MmdResult),
    .compute = compute,
    .to_json = to_json,
    .page = page,
    .release = release,
};
