#include "run/mmd.h"
#include "cli/commands/commands.h"
#include "cli/print/print.h"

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
        [TEST_FINDS_NOTHING] = "No evidence that the tables differ, at the 5% level.",
        [TEST_FINDS_SHIFT] = "The tables differ, at the 5% level."};
    const double resolution = test_resolution(test);
    printf("  p-value    %.3g, from %s permutations (resolution %.3g%s)\n", test->p_value,
           text_count(test->count).text, resolution,
           test->p_value < 1.5 * resolution ? ": none reached the observed value" : "");
    printf("  combined   %.3g, with the tests of single columns, pairs and triples\n",
           test->p_combined);
    puts(conclusions[test_finding(test)]);
}

void print_mmd(const Run *run, const void *untyped) {
    (void)run;
    const MmdResult *result = untyped;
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
    if (result->test.count > 0) {
        print_test(&result->test);
        print_shifted_columns(result);
    }
    print_shifts(&result->diagnosis.columns);
}
