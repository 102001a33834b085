#include "commands/command.h"

#include "comm/sort.h"
#include "commands/shared/image_shape.h"
#include "commands/shared/labels.h"
#include "commands/shared/saved_model.h"
#include "commands/shared/streaming.h"
#include "commands/shared/summary.h"
#include "judge/outliers.h"
#include "kmm/learned/features/tile.h"
#include "table/weights_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    InputArguments inputs;
    const char *model;
    const char *out;

    bool wants_values; // otherwise the purpose is the metrics, and labels are needed
    const SavedModel *saved;
    SavedModel own;
    Table table;
    int id; // a column of it, or -1
    Frame frame;
    double *values; // for each of this rank's rows, a weight or target_prediction_width numbers
    WeightSummary weights;
    OutsideRows outside;
    Metrics metrics; // of no rows, if there are no labels
    Arena arena;
} Prediction;

#define AT(field) offsetof(Prediction, field)

static const Option model_options[] = {
    {"model", OPTION_INPUT, AT(model), "FILE",
     .help = "A model from train, or from kmm --save-model", .required = true},
    {"out", OPTION_OUTPUT, AT(out), "FILE.csv|.parquet|.h5",
     .help = "One row for each row of the table: prediction, and for classes p_CLASS; or weight. "
             "Without it, only the summary is printed"},
    {"target", OPTION_INPUT, AT(inputs.target), "COLUMN|FILE",
     .help = "The labels for the metrics (default: the model's target, if the table has it)"},
    {0}};

static const OptionGroup groups[] = {
    {.title = "Files", .options = model_options},
    {.title = "Files", .options = data_options, .offset = AT(inputs)},
    {.title = "Files", .options = writing_options, .offset = AT(inputs)},
    {.title = "Reading", .options = reading_options, .offset = AT(inputs)},
    {.title = "Memory", .options = memory_options, .offset = AT(inputs)},
    {0}};

static void release(void *state) {
    Prediction *p = state;
    table_close(&p->table);
    arena_release(&p->arena);
    saved_model_release(&p->own);
}

// A weight; or the predictions, and then the labels with the sort behind the AUC, or a class.
static double bytes_for_each_row(const Prediction *p) {
    const Target *target = &p->saved->network.model.target;
    if (p->saved->gives_weights)
        return 8;
    const bool has_labels = p->inputs.target || table_find(&p->table, target->name) >= 0;
    const double scoring = target->classes.count == 2 ? 12 + 3 * sizeof(Tie) : 12;
    return 8 * target_prediction_width(target) + (has_labels ? scoring : 8);
}

// Columns without names are matched by position, so one more could shift them all.
static Status check_width(const Reading *trained, const Prediction *p) {
    const Table *table = &p->table;
    const int target = p->inputs.target ? table_find(table, p->inputs.target) : -1;
    const int explained = trained->width + (target >= trained->width) + (p->id >= trained->width);
    if (table->has_names || trained->width == 0 || table->column_count <= explained)
        return STATUS_OK;
    return REFUSE("%s has %d columns and the training table had %d, and without names they are "
                  "matched by position; leave out the others",
                  table->path, table->column_count, trained->width);
}

static Status load(Run *run, const Encoder *encoder, Prediction *p) {
    InputArguments as_in_training = p->inputs;
    as_in_training.reading.known = &encoder->reading;
    Table *table = &p->table;
    TRY(inputs_open_rows(&run->job, &as_in_training, p->inputs.data, table));
    p->id = encoder->reading.id ? table_find(table, encoder->reading.id) : -1;
    if (p->inputs.id)
        TRY(table_require(table, p->inputs.id, "--id", &p->id));
    TRY(check_width(&encoder->reading, p));
    const Workload workload = {.shapes = {frame_shape(encoder, &p->table)},
                               .row_bytes = (double)p->table.rows.count * bytes_for_each_row(p),
                               .work_bytes = tile_bytes(encoder->feature_count) +
                                             kernel_bytes(encoder->feature_count),
                               .uses_blas = !p->saved->gives_weights};
    TRY(streaming_choose(run, &p->inputs, workload));
    job_phase(&run->job, "encode");
    return frame_read_new(&run->job, encoder, &p->table, &p->arena, &p->frame);
}

static Status predict_weights(Run *run, Prediction *p) {
    Job *job = &run->job;
    const StoredWeightModel *stored = &p->saved->weighting;
    TRY(load(run, &stored->encoder, p));
    TRY(run_settle(run, json_pack("{s:o}", "model", json_text(p->model)), NULL));
    job_phase(job, "predict");
    p->values = ARENA_ARRAY(&p->arena, double, p->table.rows.count);
    TRY(comm_agree(job->comm, arena_status(&p->arena)));
    TRY(warn_about_new_rows(job, &p->frame, p->table.path));
    TRY(weight_model_apply(job, stored, &p->frame, p->values));
    p->weights = weights_summarise(job->comm, &p->frame.cells, p->values, stored->model.bound);
    return STATUS_OK;
}

static Status check_finite(const Table *table, const double *predictions, int width) {
    for (int64_t at = 0; at < table->rows.count * width; at++)
        if (!isfinite(predictions[at]))
            return REFUSE("%s, row %s: its values lie so far outside the training table's "
                          "that the prediction overflows; correct or remove the row",
                          table->path, table_name_row(table, table->rows.first + at / width).text);
    return STATUS_OK;
}

static Status score_against(const Job *job, const Table *table, int column, Prediction *p) {
    const Target *target = &p->saved->network.model.target;
    Metrics *metrics = &p->metrics;
    SCOPED_ARENA(scratch);
    double *truth;
    TRY(target_read_truth(target, table, column, &scratch, &truth));
    TRY(metrics_measure(job->comm, target, (Predictions){table->rows.count, p->values, truth},
                        metrics));
    if (metrics->unknown_class_rows > 0)
        job_warn(job, "%s: rows of a class that the model never saw count as wrong: %s of them",
                 table->path, text_count(metrics->unknown_class_rows).text);
    return STATUS_OK;
}

// Labels that cannot be scored must not cost the predictions, unless scoring was the purpose.
static Status score(Job *job, Prediction *p) {
    const Table *table = &p->table;
    const char *name = p->saved->network.model.target.name;
    if (p->inputs.target) {
        SCOPED(labels_release) Labels labels = {0};
        TRY(labels_open(job, &p->inputs, table, &labels));
        return score_against(job, labels.table, labels.column, p);
    }
    const int column = table_find(table, name);
    if (column < 0)
        return p->wants_values ? STATUS_OK
                               : REFUSE("%s has no column '%s' to score; give --out FILE for the "
                                        "predictions, or --target if the labels are elsewhere",
                                        table->path, name);
    const Status status = score_against(job, table, column, p);
    if (status != STATUS_BAD_INPUT || !p->wants_values)
        return status;
    job_warn(job, "there are no metrics: %s", error_message());
    return STATUS_OK;
}

static Status predict_target(Run *run, Prediction *p) {
    Job *job = &run->job;
    const Model *model = &p->saved->network.model;
    const Status loaded = load(run, &p->saved->network.encoder, p);
    // A wrong shape is the better explanation of a pixel that was not found.
    TRY(image_shape_check_model(&p->table, model));
    TRY(loaded);
    TRY(run_settle(run,
                   json_pack("{s:o, s:o, s:i}", "model", json_text(p->model), "target",
                             json_text(model->target.name), "ensemble", model->members),
                   NULL));
    job_phase(job, "predict");
    TRY(check_new_holes(job, &model->layout, model->seen, p->table.path, &p->frame));
    TRY(check_ranges(job, job_warn, &model->layout, model->seen, p->table.path, &p->frame.cells,
                     &p->arena, &p->outside));
    TRY(drifted_check(job, &model->layout, model->drifted, p->table.path, &p->frame.cells));
    TRY(model_predict(job, model, &p->frame.cells, &p->arena, &p->values));
    TRY(comm_agree(job->comm,
                   check_finite(&p->table, p->values, target_prediction_width(&model->target))));
    TRY(score(job, p));
    if (!p->wants_values && p->metrics.rows == 0)
        return REFUSE("no row of %s has a label to score; give --out FILE for the predictions",
                      p->table.path);
    return STATUS_OK;
}

static Status compute(Run *run, void *state) {
    Prediction *p = state;
    TRY(streaming_check(run, &p->inputs));
    p->wants_values = p->out || run->returns_rows;
    p->saved = run->model ? run->model : &p->own;
    if (!run->model)
        TRY(saved_model_load(run->job.comm, p->model, &p->own));
    return p->saved->gives_weights ? predict_weights(run, p) : predict_target(run, p);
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
                            bool as_doubles, OutputColumn *columns, Cells *cells) {
    int64_t *values = ARENA_ARRAY(arena, int64_t, classes.count);
    union {
        int64_t integer;
        double number;
        const char *text;
    } *likeliest = arena_alloc(arena, rows, sizeof *likeliest);
    for (int k = 0; k < classes.count; k++) {
        columns[1 + k] = (OutputColumn){.name = arena_printf(arena, "p_%s", classes.names[k]),
                                        .type = CELL_DOUBLE};
        cells[1 + k] = (Cells){predictions + k, classes.count};
    }
    TRY(arena_status(arena));
    const CellType type = !classes_are_integers(classes, values) ? CELL_TEXT
                          : as_doubles                           ? CELL_DOUBLE
                                                                 : CELL_INTEGER;
    for (int64_t i = 0; i < rows; i++) {
        const int best = likeliest_class(predictions + i * classes.count, classes.count);
        if (type == CELL_TEXT)
            likeliest[i].text = classes.names[best];
        else if (type == CELL_DOUBLE)
            likeliest[i].number = (double)values[best];
        else
            likeliest[i].integer = values[best];
    }
    columns[0] = (OutputColumn){.name = "prediction", .type = type};
    cells[0] = (Cells){.values = likeliest};
    return STATUS_OK;
}

static Status write_predictions(const Job *job, TablePlan file, const Prediction *p) {
    const Target *target = &p->saved->network.model.target;
    const int first = p->id >= 0, count = first + 1 + target->classes.count;
    SCOPED_ARENA(scratch);
    OutputColumn *columns = ARENA_ARRAY(&scratch, OutputColumn, count);
    Cells *cells = ARENA_ARRAY(&scratch, Cells, count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    columns[first] = (OutputColumn){.name = "prediction", .type = CELL_DOUBLE};
    cells[first] = (Cells){.values = p->values};
    // HDF5 has no missing integer for a row that is left out.
    const bool as_doubles = p->table.left_out.count > 0 && !text_ends_with(file.path, ".csv") &&
                            !text_ends_with(file.path, ".parquet");
    if (target_has_classes(target))
        TRY(comm_agree(job->comm,
                       class_columns(&scratch, target->classes, p->values, p->table.rows.count,
                                     as_doubles, columns + first, cells + first)));
    file.format = PREDICTIONS_FORMAT;
    file.total_rows = p->table.rows.total;
    file.rows_of = &p->table;
    file.names_parts = true;
    file.column_count = count;
    file.columns = columns;
    return table_write_with_id(job, &file, cells,
                               (IdColumn){.table = &p->table, .column = p->id, .place = 0});
}

static Status write_rows(Run *run, const void *state) {
    const Prediction *p = state;
    if (!p->out)
        return STATUS_OK;
    job_phase(&run->job, "write");
    const TablePlan file = run_output(run, p->out, &p->inputs);
    return p->saved->gives_weights
               ? table_write_weights(&run->job, file, &p->table, p->id, 1, p->values)
               : write_predictions(&run->job, file, p);
}

static RowResults rows(const void *state) {
    const Prediction *p = state;
    const SavedModel *saved = p->saved;
    const int width =
        saved->gives_weights ? 1 : target_prediction_width(&saved->network.model.target);
    return (RowResults){.table = &p->table,
                        .width = width,
                        .values = p->values,
                        .left_out_value = saved->gives_weights ? 0 : NAN};
}

static json_t *unknown_cells_to_json(const Frame *frame) {
    json_t *json = json_object();
    for (int s = 0; frame->unknown_cells && s < frame->encoder->source_count; s++)
        if (frame->unknown_cells[s] > 0)
            json_object_set_new(json, frame->encoder->sources[s].name,
                                json_integer(frame->unknown_cells[s]));
    return json;
}

static json_t *outside_to_json(const Encoder *encoder, OutsideRows outside) {
    json_t *columns = json_object();
    for (int s = 0; s < encoder->source_count; s++)
        if (outside.of_column[s] > 0)
            json_object_set_new(columns, encoder->sources[s].name,
                                json_integer(outside.of_column[s]));
    return json_pack("{s:I, s:o}", "rows", (json_int_t)outside.rows, "columns", columns);
}

static json_t *to_json(const Run *run, const void *state) {
    (void)run;
    const Prediction *p = state;
    const WeightSummary *weights = &p->weights;
    json_t *json = json_pack("{s:o*, s:I, s:o*}", "out", p->out ? json_text(p->out) : NULL, "rows",
                             (json_int_t)table_places(&p->table), "metrics",
                             p->metrics.rows > 0 ? metrics_to_json(&p->metrics) : NULL);
    json_object_set_new(json, "unknown_cells", unknown_cells_to_json(&p->frame));
    if (p->saved->gives_weights)
        json_object_update_new(json, json_pack("{s:o, s:o, s:o}", "ess",
                                               json_number(weights->effective_size), "weight_mean",
                                               json_number(weights->mean), "weight_max",
                                               json_number(weights->max)));
    else
        json_object_set_new(json, "outside", outside_to_json(p->frame.encoder, p->outside));
    return json;
}

static void print(const void *state) {
    const Prediction *p = state;
    const WeightSummary *weights = &p->weights;
    const int64_t rows = table_places(&p->table);
    print_metrics("Metrics", &p->metrics);
    if (p->saved->gives_weights)
        printf("Weights: mean %.4g, at most %.4g, effective sample size %s\n", weights->mean,
               weights->max,
               text_count(isfinite(weights->effective_size) ? llrint(weights->effective_size) : 0)
                   .text);
    if (p->outside.rows > 0)
        printf("Rows with a number beyond or between its training values: %s of %s\n",
               text_count(p->outside.rows).text, text_count(p->table.rows.total).text);
    if (p->out)
        printf("Wrote %s row%s to %s\n", text_count(rows).text, rows == 1 ? "" : "s", p->out);
}

const Command predict_command = {
    .name = "predict",
    .purpose = "Apply a saved model to a table",
    .usage = "--model MODEL.h5 --data FILE [--out FILE] [OPTIONS]",
    .example = "mmd_dist predict --model model.h5 --data b.csv --out predictions.csv",
    .groups = groups,
    .size = sizeof(Prediction),
    .compute = compute,
    .write = write_rows,
    .to_json = to_json,
    .print = print,
    .rows = rows,
    .release = release};
