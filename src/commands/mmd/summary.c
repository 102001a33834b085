#include "commands/mmd/mmd.h"

#include "commands/shared/clusters.h"
#include "commands/shared/summary.h"

json_t *mmd_to_json(const Run *run, const void *state) {
    (void)run;
    const MmdResult *result = state;
    const TablePair *tables = &result->tables;
    const PermutationTest *test = &result->test;
    json_t *facts = json_pack(
        "{s:o, s:o, s:b, s:b, s:o, s:I, s:I}", "mmd2", json_number(result->estimate.biased),
        "mmd2_unbiased", json_number(result->estimate.unbiased), "approximate",
        result->landmarks > 0, "weighted", result->weights != NULL, "sigma",
        json_numbers(tables->bandwidths.sigma, tables->bandwidths.count), "n_train",
        (json_int_t)tables->train->rows.total, "n_test", (json_int_t)tables->test->rows.total);
    add_shifts_to_json(&result->diagnosis, facts);
    json_object_set_new(facts, "clusters", inputs_clusters_to_json(&result->inputs));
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
    json_object_set_new(facts, "permuted", json_string(test->dealt));
    json_object_update_new(facts, json_pack("{s:f, s:f, s:f, s:I, s:o}", "p_combined",
                                            test->p_combined, "p_value", test->p_value,
                                            "p_resolution", test_resolution(test), "permutations",
                                            (json_int_t)test->count, "permuted_mmd2",
                                            json_numbers(test->values, test_shown_values(test))));
    return facts;
}

static void print_shifted_columns(const MmdResult *result) {
    enum { MAX_NAMED = 6, MAX_CHARACTERS = 32 };
    const Encoder *encoder = &result->inputs.encoder;
    int found = 0;
    for (int i = 0; i < result->diagnosis.columns.count; i++) {
        const SourceColumn *source = result->diagnosis.columns.of[i].source;
        const double p = result->test.column_p[source - encoder->sources];
        if (p <= 0.05 && found++ < MAX_NAMED) {
            fputs(found == 1 ? "Columns that differ, allowing for their number: " : ", ", stdout);
            print_name(source->name, MAX_CHARACTERS);
            printf(" (p %.3g)", p);
        }
    }
    if (found > MAX_NAMED)
        printf(" and %d more", found - MAX_NAMED);
    if (found > 0)
        putchar('\n');
}

static void print_test(const PermutationTest *test) {
    static const char *const conclusions[] = {
        [TEST_CANNOT_TELL] = "Too few permutations to judge at the 5% level.",
        [TEST_HAS_FEW_CLUSTERS] = "Too few clusters to judge at the 5% level.",
        [TEST_FINDS_NOTHING] = "No evidence that the tables differ, at the 5% level.",
        [TEST_FINDS_SHIFT] = "The tables differ, at the 5% level."};
    const double resolution = test_resolution(test);
    printf("  p-value    %.3g, from %s permutations%s (resolution %.3g%s)\n", test->p_value,
           text_count(test->count).text, test_deals_rows(test) ? "" : " of whole clusters",
           resolution, test->p_value < 1.5 * resolution ? ": none reached the observed value" : "");
    printf("  combined   %.3g, with the tests of single columns, pairs and triples\n",
           test->p_combined);
    puts(conclusions[test_finding(test)]);
}

void mmd_print(const void *state) {
    const MmdResult *result = state;
    printf("\n%s MMD²%s, with ", result->landmarks > 0 ? "Approximate" : "Exact",
           result->weights ? " after weighting" : "");
    print_sigma(&result->tables.bandwidths);
    printf("\n  biased     %.6g\n", result->estimate.biased);
    if (isfinite(result->estimate.unbiased))
        printf("  unbiased   %.6g\n", result->estimate.unbiased);
    else
        printf("  unbiased   undefined: one row has nearly all the weight\n");
    if (result->landmarks > 0)
        printf("  landmarks  %s, covering %.1f%% of the kernel in training and %.1f%% in test\n",
               text_count(result->landmarks).text, 100 * result->train_coverage,
               100 * result->test_coverage);
    if (result->diagnosis.left.is_measured)
        printf("  shift left %s, by a model on held-out rows\n",
               text_percent(result->diagnosis.left.share).text);
    if (result->test.count > 0) {
        print_test(&result->test);
        print_shifted_columns(result);
    }
    print_shifts(&result->diagnosis.columns);
}
