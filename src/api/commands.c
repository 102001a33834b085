#include "api/commands.h"

#include "run/kmm.h"
#include "run/predict.h"
#include "run/training.h"

#include <string.h>

static RowResults kmm_rows(const void *untyped) {
    const KmmResult *result = untyped;
    return (RowResults){.rows = result->inputs.train.rows, .width = 1, .values = result->weights};
}

static Status save_network(const Run *run, const void *result, const char *path) {
    const Training *training = result;
    return model_save(comm_wrap(MPI_COMM_SELF), path, run->provenance, &training->model,
                      &training->inputs.encoder);
}

static void prepare_predict(void *untyped, const SavedModel *model) {
    PredictArguments *arguments = untyped;
    arguments->loaded = model;
    arguments->returns_values = true;
}

static RowResults predict_rows(const void *result) {
    const Prediction *prediction = result;
    const SavedModel *saved = prediction->saved;
    const int width =
        saved->gives_weights ? 1 : target_prediction_width(&saved->network.model.target);
    return (RowResults){
        .rows = prediction->data.table.rows, .width = width, .values = prediction->values};
}

static RowResults mask_rows(const void *result) {
    const Training *training = result;
    const Table *table = &training->inputs.train;
    return (RowResults){.rows = table->rows,
                        .width = training->arguments.copies.copies * table->column_count,
                        .masks = training->outcome.masks};
}

const ApiCommand *api_command_find(const char *name) {
    static const ApiCommand commands[] = {
        {.command = &kmm_command, .rows = kmm_rows},
        {.command = &mmd_command},
        {.command = &train_command, .save_model = save_network},
        {.command = &predict_command, .prepare = prepare_predict, .rows = predict_rows},
        {.command = &mask_command, .rows = mask_rows},
    };
    for (int i = 0; i < LENGTH_OF(commands); i++)
        if (strcmp(commands[i].command->name, name) == 0)
            return &commands[i];
    return NULL;
}
