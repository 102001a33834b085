// A small shifted table whose rows depend on their number alone, so any ranks can share it.
#pragma once

#include "encode/encoder_layout.h"
#include "support/parallel.h"
#include "train/holdout.h"
#include "train/plan.h"

#include <math.h>
#include <string.h>

// Two numbers and a column of three levels, then their three indicators.
enum { TOY_COLUMNS = 3, TOY_WIDTH = 8 };

static inline const Encoder *toy_encoder(void) {
    static const char *levels[] = {"p", "q", "r"};
    static SourceColumn sources[] = {
        {.name = "a"}, {.name = "b"}, {"level", COLUMN_TEXT, .levels = {3, levels}}};
    static Encoder encoder = {ENCODE_FOR_MODEL, .source_count = TOY_COLUMNS, .sources = sources};
    sources[0].number = sources[1].number = number_scale_plain(0, 1);
    if (!encoder.features)
        ck_assert_ok(encoder_lay_out(&encoder));
    return &encoder;
}

// In the test table, a is missing wherever b is high, and the level now and then. Returns y.
static inline float toy_row(bool is_test, int64_t number, float *row) {
    Random random = random_stream(random_key(is_test, "toy"), number);
    const double a = random_normal(&random), b = random_normal(&random) + (is_test ? 0.3 : 0);
    const int level = (int)random_below(&random, 3);
    row[0] = (is_test ? b > 0 : number % 7 == 3) ? NAN : (float)a;
    row[1] = (float)b;
    row[2] = is_test && number % 3 == 1 ? NAN : (float)level;
    return (float)(0.6 * a + 0.6 * b + 0.3 * level);
}

// Every fifth row has no label. With `classes`, the labels are class numbers.
static inline TrainingData toy_data(Comm comm, Arena *arena, int64_t train_rows, int64_t test_rows,
                                    int classes) {
    static const char *names[] = {"low", "middle", "high"};
    const RowMatrix train = row_matrix_alloc(arena, comm, train_rows, TOY_COLUMNS);
    const RowMatrix test = row_matrix_alloc(arena, comm, test_rows, TOY_COLUMNS);
    float *targets = ARENA_ARRAY(arena, float, train.rows.count);
    double *weights = ARENA_ARRAY(arena, double, train.rows.count);
    for (int64_t i = 0, row = train.rows.first; i < train.rows.count; i++, row++) {
        const float y = toy_row(false, row, train.values + i * TOY_COLUMNS);
        targets[i] = row % 5 == 4 ? NAN : classes ? (float)clip(floorf(y + 1), 0, classes - 1) : y;
        weights[i] = 1 + (double)(row % 4);
    }
    for (int64_t i = 0; i < test.rows.count; i++)
        toy_row(true, test.rows.first + i, test.values + i * TOY_COLUMNS);
    const Frame frames[] = {{toy_encoder(), train, .has_missing = true},
                            {toy_encoder(), test, .has_missing = true}};
    TrainingData data = {0};
    ck_assert_ok(training_data_create(comm, arena, frames, (Shape){0}, &data));
    ck_assert_ok(training_data_weigh(comm, arena, weights, &data));
    data.train.targets = targets;
    data.target = (Target){"y", {classes, names}, .scale = 1};
    return data;
}

static inline TrainOptions toy_options(Method method) {
    TrainOptions options = train_options_default();
    options.method = method;
    options.hidden = (Widths){3, {7, 6, 5}};
    options.masker_hidden = (Widths){1, {6}};
    return options;
}

static inline TrainPlan toy_plan(Comm comm, Arena *arena, const TrainOptions *options,
                                 TrainingData *data) {
    TrainPlan plan;
    ck_assert_ok(plan_make(&(Job){.comm = comm}, options, data, arena, &plan));
    ck_assert_ok(holdout_take(comm, plan.seed, plan.validation_rows, arena, data));
    return plan;
}
