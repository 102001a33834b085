#include "cli/commands/predict.h"

#include "base/text.h"
#include "cli/command.h"
#include "cli/print/print.h"
#include "kmm/weight_model.h"

#define AT(field) offsetof(PredictArguments, field)

static const Option model_options[] = {
    {"model", OPTION_INPUT, AT(model), "FILE", "A model from train, or from kmm --save-model",
     .required = true},
    {"out", OPTION_OUTPUT, AT(out), "FILE.csv|.h5",
     "One row for each row of the table: prediction, and for classes p_CLASS; or weight. Without "
     "it, only the summary is printed"},
    {"target", OPTION_INPUT, AT(inputs.target), "COLUMN|FILE",
     "The labels for the metrics (default: the model's target, if the table has it)"},
    {0}};

static Status run(Session *session, void *untyped) {
    const PredictArguments *arguments = untyped;
    if (arguments->out)
        json_object_set_new(session->summary, "out", json_text(arguments->out));
    const Comm comm = session->job.comm;
    if (comm_any(comm, comm.rank == 0 && weight_model_type_of(arguments->model)))
        return predict_with_landmarks(session, arguments);
    return predict_with_network(session, arguments);
}

static void print(const json_t *summary) {
    const char *out = json_string_value(json_object_get(summary, "out"));
    const int64_t rows = (int64_t)json_number_at(summary, "rows");
    print_metrics("Metrics", json_object_get(summary, "metrics"));
    if (json_object_get(summary, "ess"))
        printf("Weights: mean %.4g, at most %.4g, effective sample size %s\n",
               json_number_at(summary, "weight_mean"), json_number_at(summary, "weight_max"),
               text_count_at(summary, "ess").text);
    if (out)
        printf("Wrote %s row%s to %s\n", text_count(rows).text, rows == 1 ? "" : "s", out);
}

const Command predict_command = {
    "predict",
    "Apply a saved model to a table",
    "--model MODEL.h5 --data FILE [--out FILE] [OPTIONS]",
    "mmd_dist predict --model model.h5 --data b.csv --out predictions.csv",
    (const OptionGroup[]){{"Files", model_options},
                          {"Files", data_options, AT(inputs)},
                          {"Files", writing_options, AT(inputs)},
                          {"Reading", reading_options, AT(inputs)},
                          {0}},
    .arguments_size = sizeof(PredictArguments),
    .run = run,
    .print = print};
