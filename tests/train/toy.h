// A small shifted table whose rows depend on their number alone, so any ranks can share it.
#pragma once

#include "support/parallel.h"
#include "train/plan.h"

#include <math.h>
#include <string.h>

// Two numbers and a column of three levels, then their three indicators.
enum { TOY_COLUMNS = 3, TOY_WIDTH = 8 };

static inline InputLayout toy_layout(void) {
    static InputColumn columns[] = {{"a", 0, 1, 5}, {"b", 1, 1, 6}, {"level", 2, 3, 7}};
    return (InputLayout){.width = TOY_WIDTH,

                         .column_count = TOY_COLUMNS,
                         .columns = columns};
}

// In the test table, a is missing wherever b is high, and the level now and then. Returns y.
static inline float toy_row(bool is_test, int64_t number, float *row) {
    Random random = random_stream(random_key(is_test, "toy"), number);
    const double a = random_normal(&random), b = random_normal(&random) + (is_test ? 0.3 : 0);
    const int level = (int)random_below(&random, 3);
    memset(row, 0, TOY_WIDTH * sizeof *row);
    row[5] = is_test ? b > 0 : number % 7 == 3;
    row[7] = is_test && number % 3 == 1;
    row[0] = (float)a * (1 - row[5]);
    row[1] = (float)b;
    row[2 + level] = 1 - row[7];
    return (float)(0.6 * a + 0.6 * b + 0.3 * level);
}

// Every fifth row has no label. With `classes`, the labels are class numbers.
static inline TrainingData toy_data(Comm comm, Arena *arena, int64_t train_rows, int64_t test_rows,
                                    int classes) {
    static const char *names[] = {"low", "middle", "high"};
    const RowMatrix train = row_matrix_alloc(arena, comm, train_rows, TOY_WIDTH);
    const RowMatrix test = row_matrix_alloc(arena, comm, test_rows, TOY_WIDTH);
    float *targets = ARENA_ARRAY(arena, float, train.rows.count);
    double *weights = ARENA_ARRAY(arena, double, train.rows.count);
    for (int64_t i = 0, row = train.rows.first; i < train.rows.count; i++, row++) {
        const float y = toy_row(false, row, train.values + i * TOY_WIDTH);
        targets[i] = row % 5 == 4 ? NAN : classes ? (float)clip(floorf(y + 1), 0, classes - 1) : y;
        weights[i] = 1 + (double)(row % 4);
    }
    for (int64_t i = 0; i < test.rows.count; i++)
        toy_row(true, test.rows.first + i, test.values + i * TOY_WIDTH);
    TrainingData data;
    ck_assert_ok(
        training_data_create(&(Job){.comm = comm}, arena, toy_layout(), train, test, &data));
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
                                 const TrainingData *data) {
    TrainPlan plan;
    ck_assert_ok(plan_make(&(Job){.comm = comm}, options, data, arena, &plan));
    return plan;
}
