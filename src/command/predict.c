#include "command/command.h"

#include "run/predict.h"

#define AT(field) offsetof(PredictArguments, field)

static const Option model_options[] = {
    {"model", OPTION_INPUT, AT(model), "FILE",
     .help = "A model from train, or from kmm --save-model", .required = true},
    {"out", OPTION_OUTPUT, AT(out), "FILE.csv|.parquet|.h5",
     .help = "One row for each row of the table: prediction, and for classes p_CLASS; or weight. "
             "Without "
             "it, only the summary is printed"},
    {"target", OPTION_INPUT, AT(inputs.target), "COLUMN|FILE",
     .help = "The labels for the metrics (default: the model's target, if the table has it)"},
    {0}};

static Status compute(Run *run, void *arguments, void *prediction) {
    return run_predict(run, arguments, prediction);
}

static Status write_rows(Run *run, const void *arguments, void *prediction) {
    return predict_write(run, arguments, prediction);
}

static json_t *to_json(const Run *run, const void *result) {
    (void)run;
    const Prediction *prediction = result;
    const WeightSummary *weights = &prediction->weights;
    json_t *json =
        json_pack("{s:o*, s:I, s:o*}", "out", prediction->out ? json_text(prediction->out) : NULL,
                  "rows", (json_int_t)prediction->data.table.rows.total, "metrics",
                  prediction->metrics.rows > 0 ? metrics_to_json(&prediction->metrics) : NULL);
    if (prediction->saved->gives_weights)
        json_object_update_new(json, json_pack("{s:o, s:o, s:o}", "ess",
                                               json_number(weights->effective_size), "weight_mean",
                                               json_number(weights->mean), "weight_max",
                                               json_number(weights->max)));
    return json;
}

static void release(void *prediction) {
    prediction_release(prediction);
}

static const OptionGroup groups[] = {
    {.title = "Files", .options = model_options},
    {.title = "Files", .options = data_options, .offset = AT(inputs)},
    {.title = "Files", .options = writing_options, .offset = AT(inputs)},
    {.title = "Reading", .options = reading_options, .offset = AT(inputs)},
    {.title = "Memory", .options = memory_options, .offset = AT(inputs)},
    {0}};

const Command predict_command = {
    .name = "predict",
    .purpose = "Apply a saved model to a table",
    .usage = "--model MODEL.h5 --data FILE [--out FILE] [OPTIONS]",
    .example = "mmd_dist predict --model model.h5 --data b.csv --out predictions.csv",
    .groups = groups,
    .arguments_size = sizeof(PredictArguments),
    .result_size = sizeof(Prediction),
    .compute = compute,
    .write = write_rows,
    .to_json = to_json,
    .release = release};
