#include "commands/train/training.h"

#include "commands/shared/page.h"
#include "report/column_sections.h"
#include "report/model_sections.h"
#include "train/detect/align.h"

#include <math.h>

static Status view_columns(const Run *run, const Training *training, Arena *arena,
                           TrainingViews *views) {
    const Comm comm = run->job.comm;
    const Frame *frames = training->inputs.frames;
    const Examples *masked = &training->previews.masked;
    const bool masks = method_masks(training->plan.method);
    const double *weights = masks ? NULL : examples_wide_weights(&training->data.train, arena);
    TRY(comm_agree(comm, arena_status(arena)));
    views->corrected = masks ? "masked" : weights ? "weighted" : NULL;
    TRY(distributions_count(comm, (const Frame *[]){&frames[0], &frames[1]}, weights,
                            &training->columns, NULL, run->seed, &views->distributions));
    if (masks)
        distributions_take_masked(comm, frames->encoder, &masked->matrix, masked->weights,
                                  &views->distributions);
    return STATUS_OK;
}

// The only place where a training run reads test labels. Leaves `targets` NULL without them.
static Status read_test_labels(const Job *job, const Training *training, Arena *arena,
                               float **targets) {
    const Table *table = &training->inputs.test;
    const Target *target = &training->data.target;
    const int column = labels_are_apart(&training->labels) ? -1 : table_find(table, target->name);
    if (column < 0)
        return STATUS_OK;
    double *truth;
    const Status status = target_read_truth(target, table, column, arena, &truth);
    if (status == STATUS_BAD_INPUT) {
        job_note(job, "the report has no test residuals: %s", error_message());
        return STATUS_OK;
    }
    TRY(status);
    *targets = ARENA_ARRAY(arena, float, table->rows.count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    for (int64_t i = 0; i < table->rows.count; i++)
        (*targets)[i] =
            (float)(target_has_classes(target) ? truth[i] : target_encode(target, truth[i]));
    return STATUS_OK;
}

static Status view_residuals(Comm comm, const Training *training, const Examples *test,
                             const RowMatrix *recorded_test, TrainingViews *views) {
    const RowMatrix *held_out = &training->previews.held_out.matrix;
    const Encoder *encoder = &training->inputs.encoder;
    Residuals *residuals = &views->residuals;
    SCOPED_ARENA(scratch);
    const Examples seen = {.matrix = realigned(training->data.realignment, held_out, &scratch),
                           .targets = training->previews.held_out.targets};
    TRY(comm_agree(comm, arena_status(&scratch)));
    residuals_begin(&views->distributions, residuals);
    if (held_out->rows.total > 0)
        TRY(residuals_add(comm, &training->outcome.judged, &seen, encoder, held_out, SERIES_TRAIN,
                          residuals));
    return test->targets ? residuals_add(comm, &training->model, test, encoder, recorded_test,
                                         SERIES_TEST, residuals)
                         : STATUS_OK;
}

static Status gather(const Run *run, const Training *training, Arena *arena, TrainingViews *views) {
    const Comm comm = run->job.comm;
    const InputLayout *layout = &training->data.layout;
    const Previews *previews = &training->previews;
    const bool has_model = training_has_model(training);
    if (!previews->is_whole)
        return FAIL("out of memory for a sample of the rows");
    Examples all_test = training->data.test, test;
    if (has_model && !layout_is_image(layout))
        TRY(read_test_labels(&run->job, training, arena, &all_test.targets));
    TRY(training_sample_test(comm, training, &all_test, arena, &test));
    Examples recorded_test = test;
    if (training->data.drifted.count > 0)
        TRY(training_sample_test(comm, training,
                                 &(Examples){.matrix = training->inputs.frames[1].cells}, arena,
                                 &recorded_test));
    const RowMatrix *masked = method_masks(training->plan.method) ? &previews->masked.matrix : NULL;
    const RowMatrix *const samples[] = {&previews->plain.matrix, masked, &recorded_test.matrix};
    const RowMatrix fitted =
        realigned(training->data.realignment, masked ? masked : samples[SERIES_TRAIN], arena);
    const RowMatrix *const seen[] = {masked ? NULL : &fitted, masked ? &fitted : NULL,
                                     &test.matrix};
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(projection_make(comm, layout, NULL, samples, &views->inputs));
    if (training->model.members > 0)
        TRY(projection_make(comm, layout, &training->model, seen, &views->embedding));
    if (layout_is_image(layout))
        return gallery_gather(comm, layout, samples, arena, &views->gallery);
    TRY(view_columns(run, training, arena, views));
    return has_model ? view_residuals(comm, training, &test, &recorded_test.matrix, views)
                     : STATUS_OK;
}

static void put_expected_error(FILE *out, const Training *training) {
    const ExpectedError *expected = &training->expected;
    const bool has_classes = target_has_classes(&training->data.target);
    Tile tiles[] = {{has_classes ? "Expected test log loss" : "Expected test RMSE", {"unknown"}},
                    {.title = "Its 95% interval"},
                    {.title = "A constant’s"}};
    if (error_is_known(training_facts(training))) {
        tiles[0].figure = text_figure(expected->forecast);
        snprintf(tiles[1].figure.text, sizeof tiles[1].figure.text, "%.12s to %.12s",
                 text_figure(expected->low).text, text_figure(expected->high).text);
        tiles[2].figure = text_figure(expected->constant);
    }
    page_tiles(out, tiles, LENGTH_OF(tiles));
}

static void put_metrics(FILE *out, const Metrics *metrics) {
    static const char *const titles[METRIC_COUNT] = {
        "Held-out RMSE",     NULL,           "Held-out MAE",     "Held-out R²",
        "Held-out accuracy", "Held-out AUC", "Held-out log loss"};
    Tile tiles[METRIC_COUNT + 1];
    int count = 0;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (titles[metric] && isfinite(metrics->of[metric]))
            tiles[count++] = (Tile){titles[metric], text_figure(metrics->of[metric])};
    tiles[count++] = (Tile){"Held-out rows", text_figure((double)metrics->rows)};
    if (metrics->rows > 0)
        page_tiles(out, tiles, count);
}

static DotRow missing_rate_at(const void *rates, int column) {
    const MissingRate *rate = (const MissingRate *)rates + column;
    return (DotRow){.name = rate->column, .values = {rate->train, rate->masked, rate->test}};
}

static void draw(FILE *out, const Run *run, const Training *training, const TrainingViews *views) {
    const TrainOutcome *outcome = &training->outcome;
    const bool has_model = training_has_model(training),
               has_images = layout_is_image(&training->data.layout);
    char title[64];
    snprintf(title, sizeof title, "Model, %s %s", plan_method_name(&training->plan).text,
             text_choice(ARCH_NAMES, training->plan.arch).text);
    page_begin(out, run, has_model ? title : "Masked copies");
    if (training->plan.is_auto) {
        fputs("<p>", out);
        html_put(out, training->plan.choice.why, WHY_SIZE);
        fputs("</p>\n", out);
    }
    if (has_model)
        put_expected_error(out, training);
    put_metrics(out, &outcome->validation.metrics);
    if (has_images)
        section_gallery(out, &views->gallery);
    else if (method_masks(training->plan.method))
        section_missing_rates(out, outcome->missing.of, outcome->missing.count, missing_rate_at,
                              (SeriesNames){{"train", views->corrected, "test"}});
    else
        section_missing(out, &training->columns, views->corrected);
    section_distributions(out, &training->columns, &views->distributions, views->corrected);
    section_projections(out, views);
    section_residuals(out, &views->residuals, &training->data.target);
    section_losses(out, outcome);
    page_end(out, run);
}

Status training_page(Run *run, const void *state, FILE *out) {
    const Training *training = state;
    SCOPED_ARENA(scratch);
    TrainingViews *views = ARENA_ARRAY(&scratch, TrainingViews, 1);
    TRY(comm_agree(run->job.comm, arena_status(&scratch)));
    TRY(gather(run, training, &scratch, views));
    if (out)
        draw(out, run, training, views);
    return STATUS_OK;
}
