#include "cli/commands/predict.h"

#include "base/text.h"
#include "model/bounds.h"
#include "model/metrics.h"
#include "model/model.h"
#include "run/image_shape.h"
#include "run/labels.h"
#include "table/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static Status check_finite(const Table *table, const double *predictions, int width) {
    for (int64_t at = 0; at < table->rows.count * width; at++)
        if (!isfinite(predictions[at]))
            return REFUSE("%s, row %" PRId64 ": its values lie so far outside the training table's "
                          "that the prediction overflows; correct or remove the row",
                          table->path, table->rows.first + at / width + 1);
    return STATUS_OK;
}

static bool classes_are_integers(Names classes, int64_t *values) {
    for (int k = 0; k < classes.count; k++) {
        char again[24];
        values[k] = strtoll(classes.names[k], NULL, 10);
        snprintf(again, sizeof again, "%" PRId64, values[k]);
        if (strcmp(again, classes.names[k]) != 0)
            return false;
    }
    return true;
}

// The likeliest class, as an integer if every class is one, and then each class's probability.
static Status class_columns(Arena *arena, Names classes, const double *predictions, int64_t rows,
                            OutputColumn *columns, Cells *cells) {
    int64_t *values = ARENA_ARRAY(arena, int64_t, classes.count);
    int64_t *integers = ARENA_ARRAY(arena, int64_t, rows);
    const char **texts = ARENA_ARRAY(arena, const char *, rows);
    for (int k = 0; k < classes.count; k++) {
        columns[1 + k] = (OutputColumn){arena_printf(arena, "p_%s", classes.names[k]), CELL_DOUBLE};
        cells[1 + k] = (Cells){predictions + k, classes.count};
    }
    TRY(arena_status(arena));
    const bool is_integer = classes_are_integers(classes, values);
    for (int64_t i = 0; i < rows; i++) {
        const int best = likeliest_class(predictions + i * classes.count, classes.count);
        integers[i] = values[best];
        texts[i] = classes.names[best];
    }
    columns[0] = (OutputColumn){"prediction", is_integer ? CELL_INTEGER : CELL_TEXT};
    cells[0] = (Cells){is_integer ? (const void *)integers : (const void *)texts};
    return STATUS_OK;
}

static Status write_predictions(Session *session, const PredictArguments *arguments,
                                const Target *target, const NewData *data,
                                const double *predictions) {
    const Comm comm = session->job.comm;
    const int first = data->id >= 0, count = first + 1 + target->classes.count;
    SCOPED_ARENA(scratch);
    OutputColumn *columns = ARENA_ARRAY(&scratch, OutputColumn, count);
    Cells *cells = ARENA_ARRAY(&scratch, Cells, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    if (data->id >= 0)
        TRY(table_column_for_output(&data->table, data->id, &scratch, &columns[0], &cells[0]));
    columns[first] = (OutputColumn){"prediction", CELL_DOUBLE};
    cells[first] = (Cells){predictions};
    if (target_has_classes(target))
        TRY(comm_agree(comm,
                       class_columns(&scratch, target->classes, predictions, data->table.rows.count,
                                     columns + first, cells + first)));
    const TablePlan plan = {arguments->out,
                            PREDICTIONS_FORMAT,
                            session->provenance,
                            arguments->inputs.keep_formulas,
                            data->table.rows.total,
                            count,
                            columns};
    return table_write(&session->job, &plan, cells);
}

static Status add_metrics(Session *session, const Target *target, const Table *table, int column,
                          const double *predictions) {
    SCOPED_ARENA(scratch);
    double *truth;
    TRY(target_read_truth(target, table, column, &scratch, &truth));
    SCOPED_JSON *metrics = json_object();
    TRY(metrics_add(table->comm, target, (Outcomes){table->rows.count, predictions, truth},
                    metrics));
    if (json_number_at(metrics, "rows") > 0)
        json_object_set(session->summary, "metrics", metrics);
    const double unknown = json_number_at(metrics, "unknown_class_rows");
    if (unknown > 0)
        job_warn(&session->job,
                 "%s: rows of a class that the model never saw count as wrong: %s of them",
                 table->path, text_count((int64_t)unknown).text);
    return STATUS_OK;
}

// Labels that cannot be scored must not cost the predictions, unless scoring was the purpose.
static Status score(Session *session, const PredictArguments *arguments, const Target *target,
                    const Table *table, const double *predictions) {
    if (arguments->inputs.target) {
        SCOPED(labels_release) Labels labels = {0};
        TRY(labels_open(&session->job, &arguments->inputs, table, &labels));
        return add_metrics(session, target, labels.table, labels.column, predictions);
    }
    const int column = table_find(table, target->name);
    if (column < 0)
        return arguments->out ? STATUS_OK
                              : REFUSE("%s has no column '%s' to score; give --out FILE for the "
                                       "predictions, or --target if the labels are elsewhere",
                                       table->path, target->name);
    const Status status = add_metrics(session, target, table, column, predictions);
    if (status != STATUS_BAD_INPUT || !arguments->out)
        return status;
    job_warn(&session->job, "there are no metrics: %s", error_message());
    return STATUS_OK;
}

Status predict_with_network(Session *session, const PredictArguments *arguments) {
    Job *job = &session->job;
    SCOPED(stored_model_release) StoredModel stored = {0};
    SCOPED(new_data_release) NewData data = {0};
    const Target *target = &stored.model.target;
    TRY(model_load(job->comm, arguments->model, &stored));
    const Status loaded = new_data_load(job, &arguments->inputs, &stored.encoder, &data);
    // A wrong shape is the better explanation of a pixel that was not found.
    TRY(image_shape_check_model(&data.table, &stored.model));
    TRY(loaded);
    TRY(session_settle(session,
                       json_pack("{s:o, s:o, s:i}", "model", json_text(arguments->model), "target",
                                 json_text(target->name), "ensemble", stored.model.members),
                       NULL));
    job_phase(job, "predict");
    TRY(bounds_apply(job, &stored.model.layout, stored.model.bounds, data.table.path, &data.rows));
    double *predictions;
    TRY(model_predict(job, &stored.model, &data.rows, &data.arena, &predictions));
    TRY(comm_agree(job->comm,
                   check_finite(&data.table, predictions, target_prediction_width(target))));
    json_object_set_new(session->summary, "rows", json_integer(data.table.rows.total));
    TRY(score(session, arguments, target, &data.table, predictions));
    if (!arguments->out && !json_object_get(session->summary, "metrics"))
        return REFUSE("no row of %s has a label to score; give --out FILE for the predictions",
                      data.table.path);
    if (!arguments->out)
        return STATUS_OK;
    job_phase(job, "write");
    return write_predictions(session, arguments, target, &data, predictions);
}
