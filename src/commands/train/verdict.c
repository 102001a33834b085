#include "commands/train/training.h"

#include "comm/memory.h"
#include "judge/diagnostics.h"
#include "judge/embedding.h"
#include "judge/training.h"

Status training_unclipped_test(Comm comm, const Training *training, Arena *arena, RowMatrix *rows) {
    const Inputs *inputs = &training->inputs;
    const RowMatrix *clipped = &inputs->test_rows;
    TRY(memory_check(comm, (double)clipped->rows.count * clipped->width * sizeof(float),
                     "a second copy of the test table"));
    return frame_copy_features(comm, &inputs->frames[1], arena, rows);
}

Status training_sample_test(Comm comm, const Training *training, const Examples *all, Arena *arena,
                            Examples *sample) {
    return subset_copy(comm, arena,
                       subset_of_all(all, random_key(training->plan.seed, "report rows")),
                       training->previews.max_rows, sample);
}

static EncodedPair training_pair(const Training *training) {
    const Inputs *inputs = &training->inputs;
    return (EncodedPair){.encoder = &inputs->encoder,
                         .frames = {&inputs->frames[0], &inputs->frames[1]},
                         .train = &inputs->train_rows,
                         .test = &inputs->test_rows,
                         .seed = training->arguments.options.seed};
}

static Status compare(Comm comm, const RowMatrix *test, const double *weights, Training *training) {
    EncodedPair pair = training_pair(training);
    pair.test = test;
    Diagnosis diagnosis;
    TRY(diagnosis_measure(comm, &pair, (DiagnosisPlan){.weights = weights}, &training->inputs.arena,
                          &diagnosis));
    training->columns = diagnosis.columns;
    return STATUS_OK;
}

Status training_compare_tables(Job *job, Training *training) {
    job_phase(job, "columns");
    return compare(job->comm, &training->inputs.test_rows, NULL, training);
}

static Status compare_weighted(Comm comm, Training *training) {
    const Examples *train = &training->data.train;
    SCOPED_ARENA(scratch);
    double *weights = ARENA_ARRAY(&scratch, double, train->matrix.rows.count);
    RowMatrix test;
    TRY(training_unclipped_test(comm, training, &scratch, &test));
    for (int64_t i = 0; i < train->matrix.rows.count; i++)
        weights[i] = train->weights[i];
    return compare(comm, &test, weights, training);
}

static Status separate(Comm comm, const Training *training, double *separation) {
    const Previews *previews = &training->previews;
    const Examples *seen =
        method_masks(training->plan.method) ? &previews->masked : &previews->plain;
    SCOPED_ARENA(scratch);
    Examples test;
    TRY(training_sample_test(comm, training, &training->data.test, &scratch, &test));
    return measure_separation(comm, &training->model, &seen->matrix, &test.matrix, separation);
}

// A check that cannot be made must not cost the trained model.
static void excuse(const Job *job, Status status) {
    if (status != STATUS_OK)
        job_warn(job, "the verdict lacks a check: %s", error_message());
}

void training_judge(Run *run, Training *training) {
    Job *job = &run->job;
    const bool has_columns = training->columns.count > 0;
    double separation = NAN;
    job_phase(job, "verdict");
    if (has_columns && training->data.train.weights)
        excuse(job, compare_weighted(job->comm, training));
    if (training_has_model(training))
        excuse(job, training->previews.is_whole ? separate(job->comm, training, &separation)
                                                : FAIL("out of memory for a sample of the rows"));
    const TrainingFacts facts = {.plan = &training->plan,
                                 .data = &training->data,
                                 .outcome = &training->outcome,
                                 .columns = has_columns ? &training->columns : NULL,
                                 .warnings = run_grave_warnings(run)};
    run->verdict = training_has_model(training)
                       ? verdict_of_train(facts, separation)
                       : verdict_of_mask(facts, copies_rows(&training->arguments.copies,
                                                            &training->inputs.train));
}

double training_judge_bytes(const Training *training, Comm comm, bool is_weighted) {
    const EncodedPair pair = training_pair(training);
    const double row = 4.0 * pair.test->width / comm.size,
                 max_rows = (double)training->previews.max_rows;
    const double previews = fmin(max_rows, (double)pair.train->rows.total) * 2 +
                            fmin(max_rows, (double)training->plan.validation_rows);
    const double test = (double)pair.test->rows.total;
    const double compared = is_weighted && training->columns.count > 0
                                ? row * test + diagnosis_bytes(comm, &pair, (DiagnosisPlan){0})
                                : 0;
    return row * previews + fmax(compared, row * fmin(max_rows, test));
}
