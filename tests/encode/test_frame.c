// The frame and its views, against the values that were written to the file.
#include "support/parallel.h"

#include "base/random.h"
#include "comm/rows.h"
#include "encode/views.h"

#include <stdio.h>

enum { ROWS = 5000, WILD_ROW = 1234, MANY = 90, FEW = 3 };
enum { NUMBER, WILD, MANY_LEVELS, FEW_LEVELS, COLUMNS };

static double value_at(int64_t row, int column, double wild) {
    Random random = random_stream(random_key(2, "frame"), row * COLUMNS + column);
    if (column == WILD && row == WILD_ROW)
        return wild;
    if (random_uniform(&random) < 0.05)
        return NAN;
    return column == MANY_LEVELS  ? (double)random_below(&random, MANY)
           : column == FEW_LEVELS ? (double)random_below(&random, FEW)
                                  : 50 + 10 * random_normal(&random);
}

typedef struct {
    Job job;
    Table table;
    Encoder encoder, for_kernel;
    Frame frame;
    Arena arena;
} Loaded;

static void loaded_release(Loaded *l) {
    table_close(&l->table);
    encoder_release(&l->encoder);
    encoder_release(&l->for_kernel);
    spool_file_close(&l->job.spool_file);
    arena_release(&l->arena);
}

static void load(EncoderPurpose purpose, double wild, bool streams, Loaded *l) {
    const char *path = scratch_path("frame.csv");
    l->job.comm = world();
    MPI_Barrier(world().mpi);
    FILE *file = world().rank == 0 ? fopen(path, "w") : NULL;
    for (int row = -1; file && row < ROWS; row++) {
        for (int c = 0; c < COLUMNS; c++) {
            const double value = row < 0 ? c : value_at(row, c, wild);
            fputs(row < 0 ? "column" : isnan(value) ? "NA" : c >= MANY_LEVELS ? "k" : "", file);
            if (!isnan(value))
                fprintf(file, "%.17g", value);
            fputc(c + 1 < COLUMNS ? ',' : '\n', file);
        }
    }
    ck_assert(!file || fclose(file) == 0);
    MPI_Barrier(world().mpi);
    if (streams)
        ck_assert_ok(spool_file_open(NULL, &l->job.spool_file));
    ck_assert_ok(table_open(world(), path, NULL, &l->table));
    const EncoderOptions options = {.purpose = purpose, .keep = {1, (const char *[]){"column1"}}};
    ck_assert_ok(encoder_fit_both(&l->job, &l->table, NULL, &options, &l->encoder, &l->for_kernel));
    ck_assert_ok(frame_read(&l->job, &l->encoder, &l->table, &l->arena, &l->frame));
}

static const double WILD_VALUES[] = {1e4, -1e9, 1e20, 9.969209968386869e36, -1e120};

START_TEST(no_single_cell_sets_a_scale_and_every_value_comes_back) {
    const double wild = WILD_VALUES[_i % 5];
    SCOPED(loaded_release) Loaded l = {0};
    load(_i < 5 ? ENCODE_FOR_KERNEL : ENCODE_FOR_MODEL, wild, _i % 2, &l);
    const SourceColumn *sources = l.encoder.sources;
    ck_assert_int_eq(l.frame.cells.width, COLUMNS);
    ck_assert(!has_fences(&sources[NUMBER].number));
    ck_assert_double_eq_tol(sources[WILD].number.centre, 50, 1.5);
    ck_assert_double_eq_tol(sources[WILD].number.scale, 10, 1);
    for (int64_t i = 0; i < l.frame.cells.rows.count; i++) {
        const float *cells = matrix_rows(&l.frame.cells, i, 1);
        for (int c = 0; c < COLUMNS; c++) {
            const double value = value_at(l.frame.cells.rows.first + i, c, wild);
            const double found = isnan(cells[c]) ? NAN
                                 : c >= MANY_LEVELS
                                     ? strtod(level_of_code(&sources[c], (int)cells[c]) + 1, NULL)
                                     : number_of_cell(&sources[c].number, cells[c]);
            const double tolerance = value == wild ? 3e-5 * fabs(wild) : 3e-6;
            if (isnan(value) ? !isnan(found)
                             : !(fabs(found - value) <= tolerance && fabsf(cells[c]) < 100))
                ck_abort_msg("column %d has %g, as %g, for %g", c, found, cells[c], value);
        }
    }
}

START_TEST(cells_keep_the_order_of_values) {
    const NumberScale scale = {.centre = 3, .scale = 2, .low = -4, .high = 9, .knee = 0.25};
    float last = -INFINITY;
    for (int step = -700; step <= 700; step++) {
        const float cell = cell_of_number(&scale, sinh(step));
        ck_assert(cell > last && isfinite(cell));
        last = cell;
    }
    ck_assert(isnan(cell_of_number(&scale, NAN)) && isnan(number_of_cell(&scale, NAN)));
}

static double distance(const float *x, const float *y, const RowMatrix *matrix) {
    double sum = 0;
    for (int k = 0; k < matrix->width; k++)
        sum += k < matrix->width - matrix->coded_count ? square(x[k] - y[k]) : 2 * (x[k] != y[k]);
    return sum;
}

START_TEST(a_category_is_one_feature_with_the_distances_of_its_indicators) {
    SCOPED(loaded_release) Loaded l = {0};
    load(ENCODE_FOR_KERNEL, 1e6, _i, &l);
    SCOPED(encoder_release) Encoder literal = {0};
    ck_assert_ok(encoder_without_codes(&l.encoder, &literal));
    for (SourceColumn *s = literal.sources; s < literal.sources + literal.source_count; s++)
        s->number = s->literal, s->fill = s->literal_fill;
    Frame reread;
    ck_assert_ok(frame_read(&l.job, &literal, &l.table, &l.arena, &reread));
    const RowMatrix coded = frame_features(&l.frame, (FeatureView){.is_literal = true}, &l.arena);
    const RowMatrix spread = frame_features(&reread, (FeatureView){0}, &l.arena);
    ck_assert_int_eq(coded.width, 2 + FEW + 3 + 1);
    ck_assert_int_eq(spread.width, 2 + FEW + MANY + 4);
    for (int64_t i = 0; i + 1 < coded.rows.count; i++) {
        const float *a = matrix_rows(&coded, i, 2), *b = matrix_rows(&spread, i, 2);
        const double expected = distance(b, b + spread.width, &spread);
        if (!(fabs(distance(a, a + coded.width, &coded) - expected) <= 2e-5 * (1 + expected)))
            ck_abort_msg("rows %d and %d", (int)i, (int)i + 1);
    }
}

START_TEST(views_agree_however_they_are_read_and_change_no_cell) {
    SCOPED(loaded_release) Loaded l = {0};
    load(ENCODE_FOR_KERNEL, 1e20, _i, &l);
    const uint64_t before = rows_fingerprint(world(), row_source_of(&l.frame.cells));
    Frame reread;
    ck_assert_ok(frame_read(&l.job, &l.for_kernel, &l.table, &l.arena, &reread));
    const int width = l.for_kernel.feature_count;
    float centre[32] = {0.5F, -2, 1}, fetched[32];
    const RowMatrix plain = frame_features(&reread, (FeatureView){0}, &l.arena);
    const RowMatrix moved = frame_features(&l.frame, (FeatureView){.centre = centre}, &l.arena);
    for (int64_t step = 0; step < plain.rows.count; step++) {
        const int64_t i = step % 2 ? step : (int64_t)(mix_bits(step) % plain.rows.count);
        source_copy_row(row_source_of(&moved), i, fetched);
        const float *expected = matrix_rows(&plain, i, 1), *found = matrix_rows(&moved, i, 1);
        for (int k = 0; k < width; k++)
            if (found[k] != fetched[k] || found[k] != expected[k] - centre[k])
                ck_abort_msg("feature %d has %g for %g", k, found[k], expected[k] - centre[k]);
        if (matrix_codes(&moved, i, 1)[1] != matrix_codes(&plain, i, 1)[1])
            ck_abort_msg("the codes differ");
    }
    ck_assert_uint_eq(rows_fingerprint(world(), row_source_of(&l.frame.cells)), before);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, no_single_cell_sets_a_scale_and_every_value_comes_back, 0, 10);
    tcase_add_test(tests, cells_keep_the_order_of_values);
    tcase_add_loop_test(tests, a_category_is_one_feature_with_the_distances_of_its_indicators, 0,
                        2);
    tcase_add_loop_test(tests, views_agree_however_they_are_read_and_change_no_cell, 0, 2);
}
