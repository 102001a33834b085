#include "commands/train/training.h"

#include "base/top_items.h"
#include "judge/diagnostics.h"
#include "judge/embedding.h"
#include "judge/training.h"
#include "train/detect/align.h"
#include "train/guard/reliance.h"

Status training_sample_test(Comm comm, const Training *training, const Examples *all, Arena *arena,
                            Examples *sample) {
    return subset_copy(comm, arena,
                       subset_of_all(all, random_key(training->plan.seed, "report rows")),
                       training->previews.max_rows, sample);
}

static Status separate(Comm comm, const Training *training, double *separation) {
    const Previews *previews = &training->previews;
    const Examples *train =
        method_masks(training->plan.method) ? &previews->masked : &previews->plain;
    SCOPED_ARENA(scratch);
    const RowMatrix seen = realigned(training->data.realignment, &train->matrix, &scratch);
    TRY(comm_agree(comm, arena_status(&scratch)));
    Examples test;
    TRY(training_sample_test(comm, training, &training->data.test, &scratch, &test));
    return measure_separation(comm, &training->model, &seen, &test.matrix, separation);
}

// A comparison that cannot be made must not cost the trained model, and none of them is graded.
static void excuse(const Job *job, Status status) {
    if (status != STATUS_OK)
        job_note(job, "the verdict lacks a check: %s", error_message());
}

void training_judge(Run *run, Training *training) {
    Job *job = &run->job;
    double separation = NAN;
    if (training_has_model(training)) {
        job_phase(job, "expected error");
        excuse(job, training_expect_error(&(Job){.comm = job->comm}, training));
    }
    job_phase(job, "verdict");
    if (training->model.members > 0)
        excuse(job, training->previews.is_whole ? separate(job->comm, training, &separation)
                                                : FAIL("out of memory for a sample of the rows"));
    TrainingFacts facts = training_facts(training);
    facts.warnings = run_grave_warnings(run);
    run->verdict = training_has_model(training)
                       ? verdict_of_train(facts, separation)
                       : verdict_of_mask(facts, copies_rows(&training->arguments.copies,
                                                            &training->inputs.train));
}

double training_judge_bytes(const Training *training, Comm comm, bool is_weighted) {
    const Inputs *inputs = &training->inputs;
    const RowMatrix shapes[] = {features_shape(&inputs->encoder, inputs->train.rows),
                                features_shape(&inputs->encoder, inputs->test.rows)};
    const EncodedPair pair = {.encoder = &inputs->encoder, .train = &shapes[0], .test = &shapes[1]};
    const double row = 4.0 * inputs->encoder.source_count / comm.size,
                 max_rows = (double)training->previews.max_rows;
    const double previews = fmin(max_rows, (double)pair.train->rows.total) * 2 +
                            fmin(max_rows, (double)training->plan.validation_rows);
    const double test = (double)pair.test->rows.total;
    const double compared = is_weighted && inputs->encoder.purpose != ENCODE_PIXELS
                                ? diagnosis_bytes(comm, &pair, (DiagnosisPlan){0})
                                : 0;
    const double forecasting =
        training_has_model(training) && inputs->encoder.purpose != ENCODE_PIXELS
            ? reliance_bytes(inputs->encoder.source_count, MAX_TOP_ITEMS, comm.size)
            : 0;
    return row * previews + fmax(compared, row * fmin(max_rows, test) + forecasting);
}
