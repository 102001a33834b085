#include "commands/mmd/mmd.h"

#include "comm/matrix.h"
#include "comm/rows.h"
#include "commands/shared/cluster_column.h"
#include "commands/shared/clusters.h"
#include "commands/shared/fingerprints.h"
#include "commands/shared/streaming.h"
#include "judge/outliers.h"
#include "judge/weight_verdict.h"
#include "mmd/aggregate/aggregate.h"
#include "mmd/aggregate/counts.h"
#include "mmd/approximate.h"
#include "mmd/cluster_deal.h"
#include "mmd/landmarks.h"
#include "mmd/permutation.h"
#include "mmd/sigma_option.h"
#include "stats/moments.h"
#include "table/weights_file.h"

enum { LONG_RUN_SECONDS = 600, LARGEST_EXACT_TEST = 100000, USUAL_LANDMARKS = 512 };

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
                                     {"Tables", cluster_options, .offset = AT(inputs)},
                                     {"Statistic", .options = options},
                                     REPORT_GROUP("Output"),
                                     {"Columns", column_options, .offset = AT(inputs)},
                                     {"Reading", reading_options, .offset = AT(inputs)},
                                     {"Memory", memory_options, .offset = AT(inputs)},
                                     {0}};

// A test of large tables takes linear time, unless the exact one is asked for.
static void choose_landmarks(const Job *job, MmdArguments *arguments, const Inputs *inputs) {
    const bool is_large = inputs->train.rows.total + inputs->test.rows.total > LARGEST_EXACT_TEST;
    if (arguments->landmarks || arguments->is_exact || !arguments->permutations || !is_large)
        return;
    job_note(job,
             "the tables are large, so MMD² is approximated as with --landmarks %d; --exact sums "
             "over all pairs of rows",
             USUAL_LANDMARKS);
    arguments->landmarks = USUAL_LANDMARKS;
}

static Workload workload_of(Comm comm, const MmdArguments *arguments, const Inputs *inputs) {
    const int64_t landmarks = arguments->landmarks, permutations = arguments->permutations;
    const Encoder *encoder = &inputs->encoder;
    const RowMatrix train = features_shape(encoder, inputs->train.rows),
                    test = features_shape(encoder, inputs->test.rows);
    const EncodedPair pair = {.encoder = encoder, .train = &train, .test = &test};
    const DiagnosisPlan judging = {.bandwidths = &(Bandwidths){0}, .is_quick = true};
    const double rows = (double)(train.rows.total + test.rows.total);
    Workload workload = {
        .shapes = {frame_shape(encoder, &inputs->train), frame_shape(encoder, &inputs->test)},
        .row_bytes = 4 * (double)max_i64(train.rows.count, test.rows.count),
        .work_bytes = fmax(landmarks_bytes((double)landmarks, rows, train.width),
                           diagnosis_bytes(comm, &pair, judging)),
        .uses_blas = true};
    workload.row_bytes += inputs_cluster_row_bytes(&arguments->inputs, inputs, comm.size);
    workload.work_bytes = fmax(workload.work_bytes, inputs_cluster_work_bytes(inputs));
    if (arguments->weights) {
        const EnsembleBytes checking = shift_left_bytes(comm, &pair, false);
        workload.work_bytes = fmax(workload.work_bytes, checking.work);
        workload.spooled_bytes = checking.spooled;
    }
    if (permutations == 0)
        return workload;
    // The column tests keep a bin for each cell and a round's labels.
    const double labels = fmin((double)permutations, MAX_LANES) / LABELS_IN_BYTE + 1;
    workload.spooled_bytes =
        (double)(train.rows.count + test.rows.count) * (encoder->source_count + labels);
    workload.work_bytes += matrix_bytes(&train, true) + 8192.0 * (double)landmarks +
                           100 * (double)permutations + cluster_deal_bytes();
    return workload;
}

static Status encode(Run *run, const MmdArguments *arguments, Inputs *inputs) {
    Job *job = &run->job;
    if (arguments->landmarks == 0)
        return streaming_forgo(job, &arguments->inputs, "give --landmarks 512", inputs);
    TRY(inputs_fit(job, &arguments->inputs, ENCODE_FOR_KERNEL, inputs));
    TRY(streaming_choose(run, &arguments->inputs, workload_of(job->comm, arguments, inputs)));
    return inputs_apply(job, inputs);
}

static Status require_equal_rows(Comm comm, const InputArguments *arguments, int side,
                                 const RowMatrix *rows) {
    const int64_t count = rows->rows.total;
    if (represented_rows(rows) != count)
        return REFUSE(
            "%s cannot go with --permutations, which deal whole rows and not the units in "
            "them; repeat each row by its count, or leave one of them out",
            row_weight_flag(arguments, side));
    if (weights_total(comm, rows->rows, rows->weights).effective_rows < (1 - 1e-12) * (double)count)
        return REFUSE("%s cannot go with --permutations: rows of unequal weight cannot be "
                      "exchanged, so the p-value would be wrong. Leave one of them out",
                      row_weight_flag(arguments, side));
    return STATUS_OK;
}

// One cluster says nothing of how clusters vary, unless the other table has several.
static Status deal_clusters(const Job *job, const uint32_t *const named[2], MmdResult *result) {
    Inputs *inputs = &result->inputs;
    const RowMatrix *cells[] = {&inputs->frames[0].cells, &inputs->frames[1].cells};
    ClusteredTables tables = {0};
    bool has_clusters = false;
    for (int side = 0; side < 2; side++) {
        const Census census = inputs->clusters.of[side].census;
        const bool is_lone = !cells[side]->clusters && census.count == 1 && named[side];
        has_clusters |= cells[side]->clusters != NULL;
        tables.tables[side] = cells[side];
        tables.hashes[side] = is_lone ? named[side] : cells[side]->clusters;
        tables.counts[side] = tables.hashes[side] ? census.count : (double)cells[side]->rows.total;
    }
    if (!has_clusters)
        return STATUS_OK;
    for (int side = 0; side < 2; side++)
        if (tables.hashes[side] && !cells[side]->clusters)
            job_note(job,
                     "the permutations keep the %s rows together, so they ask whether that one "
                     "cluster is unlike the other table's",
                     inputs_side_name(inputs, side));
    TRY(cluster_deal_create(job->comm, tables, &inputs->arena, &result->tables.deal));
    result->test.dealt = result->tables.deal->flips ? "cluster signs" : "clusters";
    result->test.cluster_resolution = cluster_deal_resolution(result->tables.deal);
    return STATUS_OK;
}

static Status load(Run *run, MmdArguments *arguments, MmdResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    const Frame *train = &inputs->frames[0], *test = &inputs->frames[1];
    TRY(inputs_open(job, &arguments->inputs, inputs));
    const Table *smaller =
        inputs->train.rows.total <= inputs->test.rows.total ? &inputs->train : &inputs->test;
    if (smaller->rows.total == 1 && !run->skips_verdict)
        return REFUSE("%s has one row, which says nothing of a distribution; give two or more",
                      smaller->path);
    if (arguments->weights)
        TRY(weights_file_read(job, "--weights", arguments->weights, &inputs->train, &inputs->arena,
                              &result->weights));
    inputs->seeks_shift = !arguments->weights;
    choose_landmarks(job, arguments, inputs);
    TRY(encode(run, arguments, inputs));
    for (int side = 0; side < 2 && arguments->permutations; side++)
        TRY(require_equal_rows(job->comm, &arguments->inputs, side, &inputs->frames[side].cells));
    TRY(inputs_read_clusters(job, &arguments->inputs, inputs));
    const uint32_t *const named[] = {train->cells.clusters, test->cells.clusters};
    if (!run->skips_verdict || arguments->permutations) {
        TRY(cluster_column_find(job, &arguments->inputs, run->seed, inputs, inputs));
        TRY(inputs_settle_clusters(job, &arguments->inputs, run->seed, inputs));
    }
    result->test.values = ARENA_ARRAY(&inputs->arena, double, arguments->permutations);
    result->test.column_p = ARENA_ARRAY(&inputs->arena, double, inputs->encoder.source_count);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    Bandwidths bandwidths = bandwidths_from(&arguments->sigma);
    TRY(note_extreme_values(job, train, test, true));
    TRY(encoded_pair_create(job, train, test, run->seed, &bandwidths, &inputs->arena,
                            &result->pair));
    result->tables = (TablePair){result->pair.train, result->pair.test, bandwidths, NULL};
    return arguments->permutations ? deal_clusters(job, named, result) : STATUS_OK;
}

static Status settle(Run *run, const MmdArguments *arguments, const MmdResult *result) {
    const TablePair *tables = &result->tables;
    const Frame *frames = result->inputs.frames;
    SCOPED_JSON *fingerprints = run_fingerprints(run, &frames[0].cells, &frames[1].cells);
    inputs_fingerprint_clusters(run->job.comm, &result->inputs, fingerprints);
    if (checkpoint_is_of_0_1(run->job.comm, run->checkpoint)) {
        SCOPED(inputs_release) Inputs old = {0};
        TRY(inputs_read_as_in_0_1(&run->job, &result->inputs, &old));
        TRY(fingerprints_add_those_of_0_1(run, &old, bandwidths_from(&arguments->sigma),
                                          fingerprints));
    }
    json_t *settings = json_pack("{s:s, s:o, s:I, s:I, s:I}", "command", "mmd", "sigma",
                                 json_numbers(tables->bandwidths.sigma, tables->bandwidths.count),
                                 "permutations", (json_int_t)arguments->permutations, "landmarks",
                                 (json_int_t)arguments->landmarks, "seed", (json_int_t)run->seed);
    inputs_add_settings(&arguments->inputs, settings);
    if (run->checkpoint) {
        const RowSource weights = {
            .rows = tables->train->rows, .row_bytes = sizeof(double), .data = result->weights};
        json_object_set_new(
            fingerprints, "weights",
            json_hex(result->weights ? rows_fingerprint(run->job.comm, weights) : 0));
    }
    run->inputs = &result->inputs;
    return run_settle(run, settings, json_incref(fingerprints));
}

static void warn_if_long(const Job *job, const TablePair *tables, int64_t permutations) {
    const double flops_a_second = 8e10, flops_an_exponential = 30;
    const double pairs = square((double)(tables->train->rows.total + tables->test->rows.total)) / 2;
    const double kernel =
        2.0 * tables->train->width + flops_an_exponential * tables->bandwidths.count;
    const double flops = pairs * (permutations ? 2 * (kernel + (double)permutations) : kernel);
    const double seconds = flops / flops_a_second / job->comm.size;
    if (seconds > LONG_RUN_SECONDS)
        job_note(job,
                 "the exact sum over all pairs of rows will take roughly %s; --landmarks 512 gives "
                 "an approximate answer in time linear in the rows",
                 text_duration(seconds).text);
}

static Status test_by_columns(Run *run, MmdResult *result) {
    PermutationTest *test = &result->test;
    SCOPED_ARENA(scratch);
    BinnedTables binned;
    job_phase(&run->job, "column tests");
    TRY(bin_tables(&run->job, &result->pair, &scratch, &binned));
    const KernelPermutations kernel = {
        .seed = run->seed,
        .deal = result->tables.deal,
        .count = test->count,
        .values = test->values,
        .observed = result->estimate.biased,
        .rounding = permutation_rounding(&result->tables, test->values, test->count)};
    return aggregated_test(&run->job, &binned, &kernel, &test->p_combined, test->column_p);
}

// `approximation` is NULL for the exact sums.
static Status measure(Run *run, const Approximation *approximation, MmdResult *result) {
    Job *job = &run->job;
    MmdEstimate *estimate = &result->estimate;
    PermutationTest *test = &result->test;
    SCOPED_STATE(state, job);
    estimate->biased = NAN;
    TRY(job_keep(job, "mmd/biased", VALUE_DOUBLE, 1, &estimate->biased));
    TRY(job_keep(job, "mmd/unbiased", VALUE_DOUBLE, 1, &estimate->unbiased));
    job_phase(job, "statistic");
    if (isnan(estimate->biased))
        TRY(approximation
                ? approximate_mmd(job, approximation, result->weights, estimate)
                : mmd_exact(job, (Stage){"mmd", 0, 1}, &result->tables, result->weights, estimate));
    if (test->count == 0)
        return STATUS_OK;
    job_phase(job, "permutations");
    // Release 0.1 dealt single rows, whatever the clusters.
    job_begin_state(job, result->tables.deal ? 2 : 1);
    TRY(job_keep(job, "mmd/p_value", VALUE_DOUBLE, 1, &test->p_value));
    TRY(job_keep(job, "mmd/permuted", VALUE_DOUBLE, test->count, test->values));
    if (isnan(test->p_value))
        TRY(approximation
                ? approximate_permute(job, approximation, run->seed, test->count, test->values)
                : mmd_permute(job, &result->tables, run->seed, test->count, test->values));
    test->p_value =
        permutation_p_value(&result->tables, estimate->biased, test->values, test->count);
    return test_by_columns(run, result);
}

static Status measure_from_landmarks(Run *run, int landmarks, MmdResult *result) {
    Job *job = &run->job;
    job_phase(job, "landmarks");
    SCOPED_ARENA(arena);
    Approximation approximation;
    TRY(approximation_create(job->comm, &result->tables, landmarks, run->seed, &arena,
                             &approximation));
    result->landmarks = approximation.landmarks.count;
    result->train_coverage = approximation.train_coverage;
    result->test_coverage = approximation.test_coverage;
    warn_about_test_coverage(job, fmin(result->train_coverage, result->test_coverage));
    return measure(run, &approximation, result);
}

static Status judge(Run *run, MmdResult *result) {
    const DiagnosisPlan wanted = {.weights = result->weights,
                                  .bound = INFINITY,
                                  .bandwidths = &result->tables.bandwidths,
                                  .is_quick = result->landmarks > 0};
    job_phase(&run->job, "columns");
    TRY(diagnosis_measure(run->job.comm, &result->pair, wanted, &result->inputs.arena,
                          &result->diagnosis));
    if (result->weights)
        TRY(shift_left_measure(&run->job, &result->pair, result->weights, false,
                               &result->diagnosis.left));
    const GraveWarnings warnings = run_grave_warnings(run);
    run->verdict = result->weights ? verdict_of_weights(NULL, NULL, &result->diagnosis, warnings)
                                   : verdict_of_shift(result->estimate.biased, &result->test,
                                                      &result->diagnosis, warnings);
    return STATUS_OK;
}

static Status compute(Run *run, void *state) {
    MmdResult *result = state;
    MmdArguments *arguments = &result->arguments;
    if (arguments->is_exact && arguments->landmarks)
        return REFUSE("--landmarks asks for an approximation, which --exact forbids; keep one");
    if (arguments->weights && arguments->permutations)
        return REFUSE("--weights cannot go with --permutations: weights that were fitted to these "
                      "tables would make the p-value meaningless. Give one of them");
    result->test = (PermutationTest){
        .count = arguments->permutations, .p_value = NAN, .p_combined = NAN, .dealt = "rows"};
    TRY(streaming_check(run, &arguments->inputs));
    TRY(load(run, arguments, result));
    TRY(settle(run, arguments, result));
    if (arguments->landmarks) {
        TRY(measure_from_landmarks(run, (int)arguments->landmarks, result));
    } else {
        warn_if_long(&run->job, &result->tables, arguments->permutations);
        TRY(measure(run, NULL, result));
    }
    return run->skips_verdict ? STATUS_OK : judge(run, result);
}

static void release(void *state) {
    inputs_release(&((MmdResult *)state)->inputs);
}

const Command mmd_command = {
    .name = "mmd",
    .purpose = "Measure and test the shift between two tables",
    .usage = "--train FILE --test FILE [OPTIONS]",
    .example = "mmd_dist mmd --train old.csv --test new.csv --target y --permutations 999",
    .groups = groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT,
    .only_measures = true,
    .size = sizeof(MmdResult),
    .compute = compute,
    .to_json = mmd_to_json,
    .print = mmd_print,
    .page = mmd_page,
    .release = release,
};
