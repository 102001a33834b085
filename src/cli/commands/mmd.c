#include "base/text.h"
#include "cli/command.h"
#include "cli/print/print.h"
#include "cli/report.h"
#include "comm/rows.h"
#include "judge/column_shifts.h"
#include "judge/outliers.h"
#include "mmd/approximate.h"
#include "mmd/bandwidth.h"
#include "mmd/permutation.h"
#include "mmd/sigma_option.h"
#include "table/weights_file.h"

#include <math.h>

enum { MAX_REPORTED_VALUES = 2000, LONG_RUN_SECONDS = 600 };

static const double POOR_COVERAGE = 0.8;

typedef struct {
    InputArguments inputs;
    NumberList sigma;
    const char *weights, *report;
    int64_t permutations, landmarks;
} Arguments;

static const Option options[] = {
    SIGMA_OPTION(offsetof(Arguments, sigma), SIGMA_HELP),
    {"weights", OPTION_INPUT, offsetof(Arguments, weights), "FILE",
     "Weigh the training rows, as with the output of kmm"},
    {"permutations", OPTION_INTEGER, offsetof(Arguments, permutations), "N",
     "Test for a shift; 999 gives p to a resolution of 0.001", 0, 1e7},
    {"landmarks", OPTION_INTEGER, offsetof(Arguments, landmarks), "R",
     "Approximate from R landmark rows, in time linear in the rows; 512 suits most tables", 1,
     MAX_LANDMARKS},
    {0}};

// Declare as `SCOPED(comparison_release) Comparison comparison = {0};`.
typedef struct {
    Inputs inputs;
    TablePair tables;
    float *centre;
    double *weights; // NULL without --weights
    MmdEstimate estimate;
    double *permuted;
} Comparison;

static void comparison_release(Comparison *comparison) {
    inputs_release(&comparison->inputs);
}

static Status load(Job *job, const Arguments *arguments, uint64_t seed, Comparison *comparison) {
    Inputs *inputs = &comparison->inputs;
    TRY(inputs_open(job, &arguments->inputs, inputs));
    const Table *smaller =
        inputs->train.rows.total <= inputs->test.rows.total ? &inputs->train : &inputs->test;
    if (smaller->rows.total == 1)
        return REFUSE("%s has one row, which says nothing of a distribution; give two or more",
                      smaller->path);
    if (arguments->weights)
        TRY(table_read_weights(arguments->weights, &inputs->train, &inputs->arena,
                               &comparison->weights));
    TRY(inputs_encode(job, &arguments->inputs, ENCODE_FOR_KERNEL, inputs));
    comparison->centre = ARENA_ARRAY(&inputs->arena, float, inputs->train_rows.width);
    comparison->permuted = ARENA_ARRAY(&inputs->arena, double, arguments->permutations);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    comparison->tables =
        (TablePair){&inputs->train_rows, &inputs->test_rows, bandwidths_from(&arguments->sigma)};
    TRY(warn_about_squashed_columns(job, &inputs->encoder, &inputs->train_rows,
                                    &inputs->test_rows));
    return bandwidth_settle(job, &inputs->train_rows, &inputs->test_rows, seed,
                            &comparison->tables.bandwidths, comparison->centre);
}

static Status settle(Session *session, const Arguments *arguments, const Comparison *comparison) {
    const Bandwidths *bandwidths = &comparison->tables.bandwidths;
    json_t *settings =
        json_pack("{s:s, s:o, s:I, s:I, s:I}", "command", "mmd", "sigma",
                  json_numbers(bandwidths->sigma, bandwidths->count), "permutations",
                  (json_int_t)arguments->permutations, "landmarks",
                  (json_int_t)arguments->landmarks, "seed", (json_int_t)session->seed);
    inputs_add_settings(&arguments->inputs, settings);
    const TablePair *tables = &comparison->tables;
    json_t *fingerprints = session_fingerprints(session, tables->train, tables->test);
    if (session->checkpoint) {
        const RowSource weights = {tables->train->rows, sizeof(double), comparison->weights};
        json_object_set_new(
            fingerprints, "weights",
            json_hex(comparison->weights ? rows_fingerprint(session->job.comm, weights) : 0));
    }
    return session_settle(session, settings, fingerprints);
}

static void warn_if_long(const Job *job, const TablePair *tables, int64_t permutations) {
    const double flops_a_second = 8e10, flops_an_exponential = 30;
    const double pairs = square((double)(tables->train->rows.total + tables->test->rows.total)) / 2;
    const double kernel =
        2.0 * tables->train->width + flops_an_exponential * tables->bandwidths.count;
    const double flops = pairs * (permutations ? 2 * (kernel + (double)permutations) : kernel);
    const double seconds = flops / flops_a_second / job->comm.size;
    if (seconds > LONG_RUN_SECONDS)
        job_warn(job,
                 "the exact sum over all pairs of rows will take roughly %s; --landmarks 512 gives "
                 "an approximate answer in time linear in the rows",
                 text_duration(seconds).text);
}

// `approximation` is NULL for the exact sums.
static Status measure(Session *session, int64_t permutations, const Approximation *approximation,
                      Comparison *comparison) {
    Job *job = &session->job;
    MmdEstimate *estimate = &comparison->estimate;
    SCOPED_STATE(state, job);
    estimate->biased = NAN;
    TRY(job_keep(job, "mmd/biased", VALUE_DOUBLE, 1, &estimate->biased));
    TRY(job_keep(job, "mmd/unbiased", VALUE_DOUBLE, 1, &estimate->unbiased));
    job_phase(job, "statistic");
    if (isnan(estimate->biased))
        TRY(approximation ? approximate_mmd(job, approximation, comparison->weights, estimate)
                          : mmd_exact(job, (Stage){"mmd", 0, 1}, &comparison->tables,
                                      comparison->weights, estimate));
    if (permutations == 0)
        return STATUS_OK;
    job_phase(job, "permutations");
    const uint64_t seed = session->seed;
    if (approximation)
        return approximate_permute(job, approximation, seed, permutations, comparison->permuted);
    return mmd_permute(job, &comparison->tables, seed, permutations, comparison->permuted);
}

static Status measure_from_landmarks(Session *session, const Arguments *arguments,
                                     Comparison *comparison) {
    Job *job = &session->job;
    job_phase(job, "landmarks");
    SCOPED_ARENA(arena);
    Approximation approximation;
    TRY(approximation_create(job->comm, &comparison->tables, (int)arguments->landmarks,
                             session->seed, &arena, &approximation));
    const double coverage = fmin(approximation.train_coverage, approximation.test_coverage);
    if (coverage < POOR_COVERAGE)
        job_warn(job,
                 "the landmarks cover only %.0f%% of the kernel, so part of the shift may be "
                 "missed; raise --landmarks",
                 100 * coverage);
    json_object_set_new(session->summary, "landmarks", json_integer(approximation.landmarks.count));
    json_object_set_new(session->summary, "coverage",
                        json_pack("{s:o, s:o}", "train", json_number(approximation.train_coverage),
                                  "test", json_number(approximation.test_coverage)));
    return measure(session, arguments->permutations, &approximation, comparison);
}

static void summarise(const Arguments *arguments, const Comparison *comparison, json_t *summary) {
    const TablePair *tables = &comparison->tables;
    const int64_t count = arguments->permutations;
    json_object_update_new(
        summary,
        json_pack("{s:o, s:o, s:b, s:b, s:o, s:I, s:I, s:o}", "mmd2",
                  json_number(comparison->estimate.biased), "mmd2_unbiased",
                  json_number(comparison->estimate.unbiased), "approximate",
                  arguments->landmarks > 0, "weighted", arguments->weights != NULL, "sigma",
                  json_numbers(tables->bandwidths.sigma, tables->bandwidths.count), "n_train",
                  (json_int_t)tables->train->rows.total, "n_test",
                  (json_int_t)tables->test->rows.total, "inputs",
                  inputs_describe(&comparison->inputs)));
    if (count == 0)
        return;
    const double p_value =
        permutation_p_value(tables, comparison->estimate.biased, comparison->permuted, count);
    json_object_update_new(
        summary,
        json_pack("{s:f, s:f, s:I, s:o}", "p_value", p_value, "p_resolution",
                  1 / (double)(count + 1), "permutations", (json_int_t)count, "permuted_mmd2",
                  json_numbers(comparison->permuted, min_i64(count, MAX_REPORTED_VALUES))));
}

static Status run(Session *session, void *untyped) {
    const Arguments *arguments = untyped;
    Job *job = &session->job;
    if (arguments->weights && arguments->permutations)
        return REFUSE("--weights cannot go with --permutations: weights that were fitted to these "
                      "tables would make the p-value meaningless. Give one of them");
    SCOPED(comparison_release) Comparison comparison = {0};
    TRY(load(job, arguments, session->seed, &comparison));
    TRY(settle(session, arguments, &comparison));
    if (arguments->landmarks) {
        TRY(measure_from_landmarks(session, arguments, &comparison));
    } else {
        warn_if_long(job, &comparison.tables, arguments->permutations);
        TRY(measure(session, arguments->permutations, NULL, &comparison));
    }
    summarise(arguments, &comparison, session->summary);
    job_phase(job, "columns");
    const ComparedTables tables = {&comparison.inputs, comparison.centre, comparison.weights};
    TRY(column_shifts_add(job->comm, tables.inputs, tables.centre, tables.weights,
                          session->summary));
    report_mmd(session, arguments->report, tables);
    return STATUS_OK;
}

static void print_test(const json_t *summary) {
    const double p_value = json_number_at(summary, "p_value");
    const double resolution = json_number_at(summary, "p_resolution");
    printf("  p-value    %.3g, from %s permutations (resolution %.3g%s)\n", p_value,
           text_count_at(summary, "permutations").text, resolution,
           p_value < 1.5 * resolution ? ": none reached the observed value" : "");
    printf("%s\n", resolution > 0.05 ? "Too few permutations to judge at the 5% level."
                   : p_value <= 0.05 ? "The tables differ, at the 5% level."
                                     : "No evidence that the tables differ, at the 5% level.");
}

static void print(const json_t *summary) {
    const bool is_approximate = json_is_true(json_object_get(summary, "approximate"));
    const json_t *coverage = json_object_get(summary, "coverage");
    print_inputs(summary);
    printf("\n%s MMD²%s, with ", is_approximate ? "Approximate" : "Exact",
           json_is_true(json_object_get(summary, "weighted")) ? " after weighting" : "");
    print_sigma(summary);
    printf("\n  biased     %.6g\n", json_number_at(summary, "mmd2"));
    if (isnan(json_number_at(summary, "mmd2_unbiased")))
        printf("  unbiased   undefined: one row has nearly all the weight\n");
    else
        printf("  unbiased   %.6g\n", json_number_at(summary, "mmd2_unbiased"));
    if (is_approximate)
        printf("  landmarks  %s, covering %.1f%% of the kernel in training and %.1f%% in test\n",
               text_count_at(summary, "landmarks").text, 100 * json_number_at(coverage, "train"),
               100 * json_number_at(coverage, "test"));
    if (json_object_get(summary, "p_value"))
        print_test(summary);
    print_shifts(summary);
    print_time(summary);
}

const Command mmd_command = {
    .name = "mmd",
    .purpose = "Measure and test the shift between two tables",
    .usage = "--train FILE --test FILE [OPTIONS]",
    .example = "mpirun -n 4 mmd_dist mmd --train old.csv --test new.csv --permutations 999",
    .groups = (const OptionGroup[]){{"Tables", pair_options, offsetof(Arguments, inputs)},
                                    {"Statistic", options},
                                    {"Output", report_options, offsetof(Arguments, report)},
                                    {"Columns", column_options, offsetof(Arguments, inputs)},
                                    {"Reading", reading_options, offsetof(Arguments, inputs)},
                                    {0}},
    .takes = TAKES_SEED | TAKES_CHECKPOINT,
    .arguments_size = sizeof(Arguments),
    .run = run,
    .print = print,
};
