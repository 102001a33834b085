// A small table for the learners' suites. A row depends on its global number alone.
#pragma once

#include "support/parallel.h"
#include "tree/descent.h"

#include <stdlib.h>
#include <string.h>

enum { TOY_PLAIN, TOY_HOLED, TOY_CATEGORY, TOY_COUNT, TOY_NOISE, TOY_WIDTH, TOY_LEVELS = 12 };

typedef struct {
    Job job;
    RowMatrix cells;
    float *labels;
    double *weights;
    RowDraw draw; // of every row with any weight
    BinnedColumns columns;
    BinnedRows rows;
    Loss loss;
    Descent descent;
} Toy;

static inline Random toy_row(int64_t row, float cells[TOY_WIDTH]) {
    Random random = random_stream(random_key(1, "toy"), row);
    cells[TOY_PLAIN] = (float)(2 * random_uniform(&random) - 1);
    cells[TOY_HOLED] =
        random_uniform(&random) < 0.1 ? NAN : (float)(2 * random_uniform(&random) - 1);
    cells[TOY_CATEGORY] = (float)random_below(&random, TOY_LEVELS);
    cells[TOY_COUNT] = (float)random_below(&random, 5);
    cells[TOY_NOISE] = (float)random_uniform(&random);
    return random;
}

// It has a smooth part, steps and levels, so that each family of terms finds something.
static inline float toy_signal(const float cells[TOY_WIDTH]) {
    const float holed = isnan(cells[TOY_HOLED]) ? 1 : cells[TOY_HOLED];
    return 3 * cells[TOY_PLAIN] * holed + ((int)cells[TOY_CATEGORY] % 3 == 0 ? 1.0F : -0.5F) +
           (cells[TOY_COUNT] > 2 ? cells[TOY_PLAIN] : 0);
}

// The labels are the signal with some noise, and the weights are from 1/4 to 4.
static inline void toy_table(Comm comm, int64_t total, Arena *arena, Toy *toy) {
    *toy = (Toy){.job = {.comm = comm}, .cells = row_matrix_alloc(arena, comm, total, TOY_WIDTH)};
    const RowRange range = toy->cells.rows;
    toy->labels = ARENA_ARRAY(arena, float, range.count);
    toy->weights = ARENA_ARRAY(arena, double, range.count);
    ck_assert_ok(arena_status(arena));
    for (int64_t i = 0; i < range.count; i++) {
        float *cells = toy->cells.values + i * TOY_WIDTH;
        Random random = toy_row(range.first + i, cells);
        toy->labels[i] = toy_signal(cells) + (float)(random_uniform(&random) - 0.5);
        toy->weights[i] = (double)(1 + random_below(&random, 16)) / 4;
    }
    toy->draw = (RowDraw){&toy->cells,      toy->weights, random_key(2, "draw"),
                          .rate = INFINITY, .scale = 1,   .labels = toy->labels};
    SourceColumn sources[TOY_WIDTH] = {0};
    for (int c = 0; c < TOY_WIDTH; c++)
        sources[c].type = c == TOY_CATEGORY ? COLUMN_TEXT : COLUMN_NUMBER;
    sources[TOY_CATEGORY].levels.count = TOY_LEVELS;
    ck_assert_ok(binned_columns_fit(comm, (const RowMatrix *[]){&toy->cells, NULL},
                                    &(Encoder){.sources = sources}, random_key(3, "bins"), arena,
                                    &toy->columns));
    ck_assert_int_eq(toy->columns.count, TOY_WIDTH);
}

// The place among the binned columns of one of the table's.
static inline int toy_column(const Toy *toy, int source) {
    int c = 0;
    while (toy->columns.of[c].source != source)
        c++;
    return c;
}

// A quarter of the rows are held out.
static inline void toy_descent(Toy *toy, Loss loss, Arena *arena) {
    toy->loss = loss;
    ck_assert_ok(
        binned_rows_create(&toy->job, toy->columns, &toy->draw, 1, 0.25, arena, &toy->rows));
    ck_assert_ok(descent_create(&toy->rows, &toy->loss, arena, &toy->descent));
    descent_restart(&toy->descent);
}
