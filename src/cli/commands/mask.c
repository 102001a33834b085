#include "base/text.h"
#include "cli/command.h"
#include "cli/print/print.h"
#include "cli/report_training.h"
#include "run/training.h"
#include "train/copies.h"

typedef struct {
    TrainingArguments shared;
    CopiesPlan copies;
} Arguments;

#define AT(field) offsetof(Arguments, field)

static const Option output_options[] = {
    {"out", OPTION_OUTPUT, AT(shared.out), "FILE.csv|.h5",
     "The training table's own columns with the masked cells empty, and source_row, from 0",
     .required = true},
    {"copies", OPTION_INTEGER, AT(copies.copies), "N", "Masked copies of the table (default 10)", 1,
     1e6},
    {"keep-original", OPTION_FLAG, AT(copies.keeps_original), NULL,
     "Write the table unmasked before the copies"},
    {0}};

static void set_defaults(void *untyped) {
    Arguments *arguments = untyped;
    *arguments = (Arguments){{.options = train_options_default()}, {.copies = 10}};
    arguments->shared.options.method = METHOD_MASK;
    arguments->shared.options.masker_only = true;
}

static Status run(Session *session, void *untyped, void *result) {
    static const char *const for_learned[] = {"weights",   "steps", "epochs", "batch",
                                              "optimiser", "sigma", NULL};
    Arguments *arguments = untyped;
    CopiesPlan *copies = &arguments->copies;
    if (arguments->shared.options.masker != MASKER_LEARNED)
        TRY(refuse_unused(session, for_learned, "unless the masker is learned"));
    Training *training = result;
    TRY(training_load(session, &arguments->shared, training));
    TRY(training_settle(session, &arguments->shared,
                        json_pack("{s:I, s:b}", "copies", (json_int_t)copies->copies,
                                  "keep_original", copies->keeps_original),
                        training));
    copies->file = (TablePlan){arguments->shared.out, .provenance = session->provenance,
                               arguments->shared.inputs.keep_formulas};
    json_object_set_new(session->summary, "out", json_text(arguments->shared.out));
    SCOPED(specimens_release) Specimens specimens = {0};
    TRY(write_masked_copies(&session->job, &training->plan, &training->data,
                            &training->inputs.train, copies, session->summary,
                            session->wants_page ? &specimens : NULL));
    report_training(session, training, &specimens, NULL);
    return STATUS_OK;
}

static void print(const json_t *summary) {
    const json_t *settings = json_object_get(summary, "settings");
    print_missing_rates(summary);
    printf("\nWrote %s rows to %s: %s%s under %s masks\n", text_count_at(summary, "rows").text,
           json_text_at(summary, "out"),
           json_is_true(json_object_get(settings, "keep_original")) ? "the original, then " : "",
           json_number_at(settings, "copies") == 1 ? "a copy" : "copies",
           json_text_at(settings, "masker"));
}

static void release(void *result) {
    training_release(result);
}

const Command mask_command = {
    "mask",
    "Write copies of the training table with cells missing as in the test table",
    "--train FILE --test FILE --out FILE [OPTIONS]",
    "mmd_dist mask --train a.csv --test b.csv --target y --copies 10 --out masked.csv",
    (const OptionGroup[]){{"Tables", pair_options, AT(shared.inputs)},
                          {"Columns", column_options, AT(shared.inputs)},
                          {"Output", output_options},
                          REPORT_GROUP("Output"),
                          {"Output", writing_options, AT(shared.inputs)},
                          {"Masks", masker_options, AT(shared)},
                          {"Training the masker", schedule_options, AT(shared)},
                          {"Images", image_options, AT(shared)},
                          {"Reading", reading_options, AT(shared.inputs)},
                          {0}},
    TAKES_SEED | TAKES_CHECKPOINT,
    sizeof(Arguments),
    set_defaults,
    .print = print,
    .result_size = sizeof(Training),
    .compute = run,
    .release = release};
