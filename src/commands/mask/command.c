// mask builds the masker that train would, and writes its copies in place of training on them.
#include "commands/train/training.h"

#define AT(field) offsetof(TrainingArguments, field)

static const Option output_options[] = {
    {"out", OPTION_OUTPUT, AT(out), "FILE.csv|.parquet|.h5",
     .help = "The training table's own columns with the masked cells empty, and source_row, from 0",
     .required = true},
    {"copies", OPTION_INTEGER, AT(copies.copies), "N",
     .help = "Masked copies of the table (default 10)", .min = 1, .max = 1e6},
    {"keep-original", OPTION_FLAG, AT(copies.keeps_original),
     .help = "Write the table unmasked before the copies"},
    {0}};

// The first two of ARCH_NAMES.
static const Option network_options[] = {
    {"arch", OPTION_CHOICE, AT(arch), "mlp|cnn",
     .help = "The learned masker's kind of network (default: cnn for images, and otherwise mlp)"},
    {0}};

static void set_defaults(void *state) {
    TrainingArguments *arguments = state;
    training_set_defaults(arguments);
    arguments->method = METHOD_MASK;
    arguments->options.masker_only = true;
    arguments->copies.copies = 10;
}

// The copies could be far larger than memory, so they are written as they are drawn.
static Status compute(Run *run, void *state) {
    Training *training = state;
    const TrainingArguments *arguments = &training->arguments;
    CopiesPlan copies = arguments->copies;
    copies.file = run_output(run, arguments->out, &arguments->inputs);
    TRY(training_load(run, training));
    TRY(training_settle(run,
                        json_pack("{s:I, s:b}", "copies", (json_int_t)copies.copies,
                                  "keep_original", copies.keeps_original),
                        training));
    TRY(training_measure_cover(&run->job, training));
    TRY(write_masked_copies(&run->job, &training->plan, &training->data, &training->inputs.train,
                            &copies, &training->inputs.arena, &training->outcome,
                            run->report || run->keeps_page ? &training->previews : NULL));
    training_judge(run, training);
    return STATUS_OK;
}

static RowResults rows(const void *state) {
    const Training *training = state;
    const Table *table = &training->inputs.train;
    return (RowResults){.table = table,
                        .width = training->arguments.copies.copies * table->column_count,
                        .masks = training->outcome.masks};
}

static void print(const void *state) {
    const Training *training = state;
    const CopiesPlan *copies = &training->arguments.copies;
    print_missing_rates(training);
    printf("\nWrote %s rows to %s: %s%s under %s masks\n",
           text_count(copies_rows(copies, &training->inputs.train)).text, training->arguments.out,
           copies->keeps_original ? "the original, then " : "",
           copies->copies == 1 ? "a copy" : "copies",
           text_choice(MASKER_NAMES, training->plan.masker.kind).text);
}

static json_t *to_json(const Run *run, const void *state) {
    const Training *training = state;
    json_t *json = training_to_json(run, training);
    json_object_set_new(
        json, "rows",
        json_integer(copies_rows(&training->arguments.copies, &training->inputs.train)));
    return json;
}

static const OptionGroup groups[] = {
    {.title = "Tables", .options = pair_options, .offset = AT(inputs)},
    {.title = "Columns", .options = column_options, .offset = AT(inputs)},
    {.title = "Output", .options = output_options},
    REPORT_GROUP("Output"),
    {.title = "Output", .options = writing_options, .offset = AT(inputs)},
    {.title = "Masks", .options = masker_options},
    {.title = "Masks", .options = network_options},
    {.title = "Training the masker", .options = schedule_options},
    {.title = "Images", .options = image_options},
    {.title = "Reading", .options = reading_options, .offset = AT(inputs)},
    {.title = "Memory", .options = memory_options, .offset = AT(inputs)},
    {0}};

const Command mask_command = {
    .name = "mask",
    .purpose = "Write copies of the training table with cells missing as in the test table",
    .usage = "--train FILE --test FILE --out FILE [OPTIONS]",
    .example = "mmd_dist mask --train a.csv --test b.csv --target y --copies 10 --out masked.csv",
    .groups = groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT,
    .set_defaults = set_defaults,
    .size = sizeof(Training),
    .compute = compute,
    .to_json = to_json,
    .print = print,
    .rows = rows,
    .page = training_page,
    .release = training_release};
