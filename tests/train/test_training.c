// Batches, masks, the guard's rule, and stopping and resuming.
#include "comm/matrix.h"
#include "model/bounds.h"
#include "store/json.h"
#include "toy.h"
#include "train/guard/guard.h"
#include "train/trainer.h"

static Examples numbered_rows(Comm comm, Arena *arena, int64_t total) {
    const Examples examples = {.matrix = row_matrix_alloc(arena, comm, total, 1)};
    for (int64_t i = 0; i < examples.matrix.rows.count; i++)
        examples.matrix.values[i] = (float)(examples.matrix.rows.first + i);
    return examples;
}

START_TEST(epochs_cover_the_subset_alike_on_any_ranks) {
    enum { TOTAL = 50, FIRST = 8, BATCH = 12, EPOCHS = 20 };
    SCOPED_ARENA(arena);
    const Comm comms[2] = {world(), comm_wrap(MPI_COMM_SELF)};
    Examples tables[2];
    Feed feeds[2];
    const Permutation shuffle = permutation_make((RandomKey){1}, TOTAL);
    for (int i = 0; i < 2; i++) {
        tables[i] = numbered_rows(comms[i], &arena, TOTAL);
        feeds[i] =
            feed_create(&arena, comms[i], (Subset){&tables[i], shuffle, FIRST, TOTAL - FIRST},
                        BATCH, (RandomKey){2});
    }
    int visits[TOTAL] = {0};
    for (int step = 0; step < EPOCHS * (TOTAL - FIRST) / BATCH; step++) {
        Batch shared, whole;
        ck_assert_ok(feed_get(&feeds[0], step, &shared));
        ck_assert_ok(feed_get(&feeds[1], step, &whole));
        for (int64_t i = 0; i < shared.rows.count; i++)
            ck_assert_float_eq(shared.values[i], whole.values[shared.rows.first + i]);
        for (int i = 0; i < BATCH; i++)
            ck_assert_int_eq(visits[(int)whole.values[i]]++, (step * BATCH + i) / (TOTAL - FIRST));
    }
    for (int position = 0; position < TOTAL; position++)
        ck_assert_int_eq(visits[permutation_at(&shuffle, position)], position < FIRST ? 0 : EPOCHS);
}
END_TEST

// In the first case a fetch wants every row several times, and in the second one row in a hundred.
START_TEST(rows_on_disk_give_the_same_batches) {
    enum { WIDTH = 40 };
    const int64_t total = _i ? 60000 : 9000, batch = _i ? 2 : 301;
    SCOPED_ARENA(arena);
    SCOPED(spool_file_close) SpoolFile *file = NULL;
    ck_assert_ok(spool_file_open(scratch_path(""), &file));
    const RowRange rows = range_of_rank(world(), total);
    Examples tables[2];
    Feed feeds[2];
    for (int t = 0; t < 2; t++) {
        tables[t] = (Examples){.matrix = {.rows = rows, .width = WIDTH},
                               .weights = ARENA_ARRAY(&arena, float, rows.count)};
        matrix_allocate(t ? file : NULL, &arena, &tables[t].matrix);
        for (int64_t i = 0; i < rows.count; i++) {
            float *row = matrix_edit_rows(&tables[t].matrix, i, 1);
            row[0] = row[WIDTH - 1] = tables[t].weights[i] = (float)(rows.first + i);
        }
        feeds[t] = feed_create(&arena, world(), subset_of_all(&tables[t], (RandomKey){1}), batch,
                               (RandomKey){2});
    }
    for (int step = 0; step < 300; step++) {
        Batch held, read;
        ck_assert_ok(feed_get(&feeds[0], step, &held));
        ck_assert_ok(feed_get(&feeds[1], step, &read));
        ck_assert_mem_eq(read.values, held.values, held.rows.count * WIDTH * sizeof(float));
        ck_assert_mem_eq(read.weights, held.weights, held.rows.count * sizeof(float));
    }
}
END_TEST

START_TEST(nan_cells_are_black_and_cannot_be_hidden_further) {
    SourceColumn pixels[4];
    for (int k = 0; k < 4; k++)
        pixels[k] = (SourceColumn){"pixel", .indicator = -1, .number = number_scale_plain(0, 1)};
    SCOPED(encoder_release) Encoder encoder = {ENCODE_PIXELS, .source_count = 4, .sources = pixels};
    ck_assert_ok(encoder_lay_out(&encoder));
    InputLayout layout = layout_create(&encoder.arena, &encoder, (Shape){1, 2, 2});
    ck_assert_ok(bounds_fit(world(), &(RowMatrix){.width = 4}, NULL, &layout));
    const float rows[] = {1, 2, NAN, NAN, NAN, NAN, 4, 8}, amounts[] = {0.25F, 0.5F, 0.25F, 0.5F};
    const Mask mask = {2, (const int[]){0, 1}, amounts};
    float plain[8], inputs[8], slopes[4];
    layout_expand(&layout, rows, 2, plain);
    layout_expand_masked(&layout, rows, 2, mask, inputs);
    layout_mask_gradient(&layout, plain, 2, mask, (const float[]){1, 1, 1, 1, 1, 1, 1, 1}, slopes);
    ck_assert_mem_eq(inputs, ((const float[]){0.75F, 1.5F, 0, 0, 0, 0, 2, 4}), sizeof inputs);
    ck_assert_mem_eq(slopes, ((const float[]){-3, 0, 0, -12}), sizeof slopes);
}
END_TEST

static Damage judge(double matched_loss, double reference_loss, double gap, double rows) {
    return guard_judge(&(GuardEvidence){.matched_loss = matched_loss,
                                        .reference_loss = reference_loss,
                                        .constant_loss = 1,
                                        .gap = gap,
                                        .reference_gap = 0.2,
                                        .train_rows = rows,
                                        .test_rows = rows});
}

START_TEST(the_guard_weighs_the_loss_and_the_gap) {
    ck_assert_int_eq(judge(0.17, 0.05, 0, 5000), DAMAGE_TO_LOSS);
    ck_assert_int_eq(judge(0.90, 0.80, 0, 5000), DAMAGE_TO_LOSS);  // noise hides the ratio
    ck_assert_int_eq(judge(0.03, 0.001, 0, 5000), DAMAGE_TO_LOSS); // precision hides the skill
    ck_assert_int_eq(judge(0.07, 0.05, 0, 5000), DAMAGE_NONE);
    ck_assert_int_eq(judge(0.003, 0.001, 0, 5000), DAMAGE_NONE); // a multiple of nothing
    ck_assert_int_eq(judge(1.00, 1.02, 0, 5000), DAMAGE_NONE);   // neither model has skill
    ck_assert_int_eq(judge(0.05, 0.05, 0.15, 5000), DAMAGE_UNCLOSED_GAP);
    ck_assert_int_eq(judge(0.05, 0.05, 0.15, 50), DAMAGE_NONE);
    GuardEvidence moved = {0.05, 0.05, 1, 0, 0.2, 5000, 5000, .familiar_share = 0.9, 0.2};
    ck_assert_int_eq(guard_judge(&moved), DAMAGE_NEEDLESS_MOVE);
    moved.familiar_share = 0.5;
    ck_assert_int_eq(guard_judge(&moved), DAMAGE_NONE);
    const GuardEvidence precise = {0.003, 0.001, 1, 0, 0.7, 5000, 5000, .moved = -0.7};
    ck_assert_int_eq(guard_judge(&precise), DAMAGE_TO_LOSS);
    // Matching closed most of the gap of a reference that extrapolates wildly.
    ck_assert_int_eq(guard_judge(&(GuardEvidence){.matched_loss = 0.05,
                                                  .reference_loss = 0.05,
                                                  .constant_loss = 1,
                                                  .gap = 0.15,
                                                  .reference_gap = 2,
                                                  .train_rows = 5000,
                                                  .test_rows = 5000}),
                     DAMAGE_NONE);
}
END_TEST

typedef struct {
    Model model;
    json_t *history;
    int stops;
} Trained;

static bool stop_every_few_steps(void *context, const char *phase, double fraction) {
    (void)fraction;
    return strncmp(phase, "train", 5) == 0 && ++*(int *)context % 5 == 0;
}

// Two members, each with 5 solo steps of the masker and 15 with the predictors, so that stops fall
// within and between stages and members.
static Trained train_toy(Comm comm, Arena *arena, MaskerKind masker, const char *checkpoint) {
    TrainOptions options = toy_options(METHOD_HYBRID);
    options.masker = masker;
    options.steps = 15;
    options.batch = 16;
    options.members = 2;
    Trained trained = {0};
    for (int calls = 0;; trained.stops++) {
        TrainingData data = toy_data(comm, arena, 90, 70, 0);
        TrainPlan plan = toy_plan(comm, arena, &options, &data);
        if (masker == MASKER_LEARNED) {
            plan.masker.solo_steps = 5;
            plan.masker.steps = 17;
            plan.masker.solo_batch = 20;
            plan.masker.solo_test_batch = 30;
        }
        Job job = {comm,
                   {.progress = checkpoint ? stop_every_few_steps : NULL, .context = &calls},
                   .seconds_between_saves = 1e9};
        SCOPED_JSON *summary = json_object();
        if (checkpoint)
            ck_assert_ok(checkpoint_open(comm, checkpoint, summary, summary, &job.checkpoint));
        TrainOutcome outcome;
        const Status status =
            train_model(&job, &plan, &data, arena, &trained.model, &outcome, NULL);
        if (status == STATUS_OK)
            checkpoint_remove(comm, &job.checkpoint);
        checkpoint_close(&job.checkpoint);
        if (status != STATUS_STOPPED) {
            ck_assert_ok(status);
            trained.history = curves_to_json(outcome.curves);
            return trained;
        }
    }
}

static int64_t parameter_count(const Model *model) {
    return model->members * network_spec_parameters(&model->spec);
}

START_TEST(resuming_changes_no_bit) {
    SCOPED_ARENA(arena);
    const Comm comm = world();
    Trained unbroken = train_toy(comm, &arena, (MaskerKind)_i, NULL);
    Trained resumed = train_toy(comm, &arena, (MaskerKind)_i, scratch_path("state.h5"));
    ck_assert_int_ge(resumed.stops, 6);
    ck_assert_mem_eq(resumed.model.parameters, unbroken.model.parameters,
                     parameter_count(&unbroken.model) * sizeof(float));
    ck_assert(json_equal(resumed.history, unbroken.history));
    json_decref(unbroken.history);
    json_decref(resumed.history);
}
END_TEST

START_TEST(training_on_any_ranks_follows_one_rank) {
    SCOPED_ARENA(arena);
    const Comm comm = world(), self = comm_wrap(MPI_COMM_SELF);
    Trained shared = train_toy(comm, &arena, (MaskerKind)_i, NULL);
    Trained alone = train_toy(self, &arena, (MaskerKind)_i, NULL);
    const int64_t count = parameter_count(&alone.model);
    ck_assert_float_ne(alone.model.parameters[0], alone.model.parameters[count / 2]);
    const json_t *curves[2] = {
        json_object_get(json_object_get(shared.history, "validation"), "loss"),
        json_object_get(json_object_get(alone.history, "validation"), "loss")};
    ck_assert_uint_eq(json_array_size(curves[0]), 15);
    for (int i = 0; i < 15; i++)
        ck_assert_double_eq_tol(json_real_value(json_array_get(curves[0], i)),
                                json_real_value(json_array_get(curves[1], i)), 1e-4);
    json_decref(shared.history);
    json_decref(alone.history);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, epochs_cover_the_subset_alike_on_any_ranks);
    tcase_add_loop_test(tests, rows_on_disk_give_the_same_batches, 0, 2);
    tcase_add_test(tests, nan_cells_are_black_and_cannot_be_hidden_further);
    tcase_add_test(tests, the_guard_weighs_the_loss_and_the_gap);
    tcase_add_loop_test(tests, resuming_changes_no_bit, 0, MASKER_SAMPLED + 1);
    tcase_add_loop_test(tests, training_on_any_ranks_follows_one_rank, 0, MASKER_SAMPLED + 1);
}
