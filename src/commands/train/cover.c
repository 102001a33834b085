// How far the rows that a model can learn from cover the test rows. A row without a label, or with
// a weight of 0, covers nothing.
#include "commands/train/training.h"

#include "comm/matrix.h"
#include "judge/diagnostics.h"
#include "model/bounds.h"

static Status compare_columns(Comm comm, const bool *is_taught, Training *training) {
    const Examples *train = &training->data.train;
    const RowRange rows = train->matrix.rows;
    Frame taught = training->inputs.frames[0];
    int64_t count = 0;
    for (int64_t i = 0; i < rows.count; i++)
        count += is_taught[i];
    count = comm_sum_i64(comm, count);
    SCOPED_ARENA(scratch);
    const double *weights = examples_wide_weights(train, &scratch);
    double *own =
        count > 0 && count < rows.total ? ARENA_ARRAY(&scratch, double, rows.count) : NULL;
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; own && i < rows.count; i++)
        own[i] = is_taught[i] ? (double)rows.total / (double)count : 0;
    taught.cells.weights = own;
    const EncodedPair pair = {.encoder = taught.encoder,
                              .frames = {&taught, &training->inputs.frames[1]},
                              .seed = training->arguments.options.seed};
    Diagnosis diagnosis;
    TRY(diagnosis_measure(comm, &pair, (DiagnosisPlan){.weights = weights}, &training->inputs.arena,
                          &diagnosis));
    training->columns = diagnosis.columns;
    return STATUS_OK;
}

Status training_measure_cover(Job *job, Training *training) {
    TrainingData *data = &training->data;
    const RowMatrix *train = &data->train.matrix;
    if (layout_is_image(&data->layout))
        return STATUS_OK;
    job_phase(job, "columns");
    SCOPED_ARENA(scratch);
    bool *is_taught = ARENA_ARRAY(&scratch, bool, train->rows.count);
    float *missing = ARENA_ARRAY(&scratch, float, data->layout.column_count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < train->rows.count; i++)
        is_taught[i] = examples_is_taught(&data->train, i);
    TRY(compare_columns(job->comm, is_taught, training));
    if (!training_has_model(training))
        return STATUS_OK;
    TRY(ranges_narrow(job->comm, train, is_taught, data->is_drifted, &data->layout));
    for (int c = 0; c < data->layout.column_count; c++)
        missing[c] = (float)data->train_missing[c];
    return check_ranges(job, job_note, &data->layout, (SeenRows){train->rows.total, missing},
                        "the test table", &data->test.matrix, &scratch, &(OutsideRows){0});
}
