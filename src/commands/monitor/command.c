#include "commands/monitor/monitor.h"

#include "comm/rows.h"
#include "commands/shared/fingerprints.h"
#include "commands/shared/streaming.h"

#define AT(field) offsetof(MonitorArguments, field)

static const Option table_options[] = {
    {"train", OPTION_INPUT, AT(inputs.train), "FILE",
     "The reference: rows on which the model did well, but was not trained", .required = true},
    {"test", OPTION_INPUT, AT(inputs.test), "FILE",
     "The rows to watch: a file of any format, or a folder or quoted glob of them",
     .required = true},
    {0}};

static const Option window_options[] = {
    {"windows", OPTION_TEXT, AT(windows), "COLUMN[:UNIT]",
     .help = "A window for each value of the column, or for each hour, day, week, month or year of "
             "it. The reference is cut too if it has the column (default: one window)"},
    {"window-rows", OPTION_INTEGER, AT(window_rows), "N",
     .help = "Cut both tables after every N rows instead", .min = 1, .max = 1e15},
    {0}};

static const Option model_options[] = {
    {"score", OPTION_NAMES, AT(scores), "A[,B...]",
     .help = "The model's prediction or probability, or a column for each of several classes. With "
             "--target, which test rows may lack, the model's metrics are forecast"},
    {"threshold", OPTION_REAL, AT(threshold), "P",
     .help = "Of two classes: the score from which the model says yes (default 0.5)", .min = 0,
     .max = 1},
    {0}};

static const Option output_options[] = {
    {"out", OPTION_OUTPUT, AT(out), "FILE.csv|.parquet|.h5", .help = "A row for each window"}, {0}};

static const OptionGroup groups[] = {{"Tables", .options = table_options},
                                     {"Windows", .options = window_options},
                                     {"Model", .options = model_options},
                                     {"Output", .options = output_options},
                                     REPORT_GROUP("Output"),
                                     {"Output", writing_options, .offset = AT(inputs)},
                                     {"Columns", column_options, .offset = AT(inputs)},
                                     {"Reading", reading_options, .offset = AT(inputs)},
                                     {"Memory", memory_options, .offset = AT(inputs)},
                                     {0}};

static void set_defaults(void *state) {
    ((Monitoring *)state)->arguments.threshold = NAN;
}

static Status check_options(const MonitorArguments *arguments) {
    if (arguments->windows && arguments->window_rows)
        return REFUSE("--windows and --window-rows both cut the tables; keep one");
    if (arguments->scores.count > 0 && !arguments->inputs.target)
        return REFUSE("--score needs --target COLUMN, the reference's labels; without both, the "
                      "score is watched like any column");
    if (arguments->scores.count == 0 && !isnan(arguments->threshold))
        return REFUSE("--threshold needs --score COLUMN, the model's probability");
    return STATUS_OK;
}

static WatchPlan plan_of(const Run *run, const Monitoring *monitoring) {
    return (WatchPlan){monitoring->inputs.frames,
                       monitoring->windows,
                       monitoring_has_scores(monitoring) ? &monitoring->scoring : NULL,
                       {monitoring->values[0], monitoring->values[1]},
                       run->seed};
}

static Status encode(Run *run, Monitoring *monitoring) {
    Job *job = &run->job;
    Inputs *inputs = &monitoring->inputs;
    const InputArguments *arguments = &monitoring->arguments.inputs;
    inputs->seeks_shift = inputs->seeks_breaks = true;
    TRY(inputs_fit(job, arguments, ENCODE_FOR_KERNEL, inputs));
    // The alarms name such a column, in the windows that have it.
    inputs->encoder.screening.placeholder = NULL;
    const WatchPlan plan = plan_of(run, monitoring);
    const WatchBytes bytes =
        watch_bytes(&plan, (int64_t[]){inputs->train.rows.total, inputs->test.rows.total},
                    inputs->encoder.source_count, job->comm.size);
    const Workload workload = {{frame_shape(&inputs->encoder, &inputs->train),
                                frame_shape(&inputs->encoder, &inputs->test)},
                               bytes.rows,
                               bytes.work,
                               bytes.spooled,
                               true};
    TRY(streaming_choose(run, arguments, workload));
    return inputs_apply(job, inputs);
}

static json_t *fingerprints_of(const Run *run, const Monitoring *monitoring) {
    const Frame *frames = monitoring->inputs.frames;
    json_t *prints = run_fingerprints(run, &frames[0].cells, &frames[1].cells);
    uint64_t of_windows = 0, of_values = 0;
    for (int side = 0; side < 2 && run->checkpoint; side++) {
        RowSource rows = {frames[side].cells.rows, sizeof(int), monitoring->windows[side].of_row,
                          NULL};
        of_windows = mix_bits(of_windows + rows_fingerprint(run->job.comm, rows));
        rows.row_bytes = (score_count(&monitoring->scoring) + 1) * sizeof(double);
        rows.data = monitoring->values[side];
        if (monitoring_has_scores(monitoring))
            of_values = mix_bits(of_values + rows_fingerprint(run->job.comm, rows));
    }
    json_object_set_new(prints, "rows of the windows", json_hex(of_windows));
    json_object_set_new(prints, "scores and labels", json_hex(of_values));
    return prints;
}

static Status settle(Run *run, const Monitoring *monitoring) {
    const MonitorArguments *arguments = &monitoring->arguments;
    json_t *settings = json_pack(
        "{s:s, s:I, s:o*}", "command", "monitor", "seed", (json_int_t)run->seed, "threshold",
        monitoring->scoring.classes == 2 ? json_real(monitoring->scoring.threshold) : NULL);
    options_add_settings(window_options, arguments, settings);
    options_add_settings(model_options, arguments, settings);
    inputs_add_settings(&arguments->inputs, settings);
    return run_settle(run, settings, fingerprints_of(run, monitoring));
}

static Status compute(Run *run, void *state) {
    Monitoring *monitoring = state;
    MonitorArguments *arguments = &monitoring->arguments;
    Job *job = &run->job;
    run->inputs = &monitoring->inputs;
    TRY(check_options(arguments));
    TRY(streaming_check(run, &arguments->inputs));
    TRY(comm_agree(job->comm, windows_parse(monitoring)));
    TRY(inputs_open(job, &arguments->inputs, &monitoring->inputs));
    if (monitoring->inputs.train.rows.total < MIN_WINDOW_ROWS)
        return REFUSE("%s has fewer than %d rows, which say too little of what is usual",
                      arguments->inputs.train, MIN_WINDOW_ROWS);
    TRY(windows_cut(job, monitoring));
    TRY(calendar_find(job, monitoring));
    if (monitoring_has_scores(monitoring))
        TRY(scores_read(job, monitoring));
    TRY(encode(run, monitoring));
    TRY(settle(run, monitoring));
    const WatchPlan plan = plan_of(run, monitoring);
    TRY(watch_run(job, &plan, &monitoring->inputs.arena, &monitoring->watch));
    run->verdict = monitoring_verdict(monitoring);
    return STATUS_OK;
}

static void release(void *state) {
    inputs_release(&((Monitoring *)state)->inputs);
}

const Command monitor_command = {
    .name = "monitor",
    .purpose = "Say what changed and how well a model is doing, window by window",
    .usage = "--train REFERENCE --test FILE [--windows COLUMN[:UNIT]] [--target Y --score P] "
             "[OPTIONS]",
    .example = "mmd_dist monitor --train reference.csv --test production/ --windows "
               "at:day --target y --score p --report monitor.html",
    .groups = groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT,
    .only_measures = true,
    .size = sizeof(Monitoring),
    .set_defaults = set_defaults,
    .compute = compute,
    .write = monitoring_write,
    .to_json = monitoring_to_json,
    .print = monitoring_print,
    .page = monitoring_page,
    .release = release};
