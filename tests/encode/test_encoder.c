#include "support/parallel.h"

#include "base/random.h"
#include "comm/rows.h"
#include "encode/views.h"
#include "store/json.h"
#include "table/array/array.h"
#include "table/writer.h"

#include <math.h>

enum { ROWS = 2500, WIDTH = 11, TWO_VALUED = 3, CONSTANT = 4, WITH_HOLES = 5, HEAVY = 6 };

static double cell(int64_t row, int column) {
    Random random = random_stream(random_key(1, "cells"), row * WIDTH + column);
    const double normal = random_normal(&random);
    switch (column) {
    case TWO_VALUED:
        return row < 2000 ? 7 : 9;
    case CONSTANT:
        return 0.1;
    case WITH_HOLES:
        return row % 5 == 0 ? NAN : normal + 3;
    case HEAVY:
        return row == 0 ? 7e8 : (double)(row % 4);
    default:
        return normal * pow(10, column - 2) + (column == 2 ? 1e9 : 0);
    }
}

typedef struct {
    Table table;
    Encoder encoder;
    Frame frame;
    RowMatrix matrix; // its features, as --scale defines them
    Arena arena;
} Encoded;

static void encoded_release(Encoded *encoded) {
    table_close(&encoded->table);
    encoder_release(&encoded->encoder);
    arena_release(&encoded->arena);
}

// The last rank holds most rows and the second none, so that they must move.
static void open_doubles(Comm comm, const double *values, int64_t count, int width, Table *table) {
    const ArrayData data = {.element = {.kind = ELEMENT_FLOAT, .bytes = sizeof(double)},
                            .dimensions = 2,
                            .sizes = {count, width},
                            .values = values};
    ck_assert_ok(table_from_array(comm, "array", &data, NULL, table));
}

static void open_array(Comm comm, Encoded *encoded) {
    const int64_t count =
        comm.rank == comm.size - 1 ? ROWS - (comm.size > 1) * 100 : !comm.rank * 100;
    const int64_t first = comm_sum_below(comm, count);
    double *values = ARENA_ARRAY(&encoded->arena, double, (count * WIDTH));
    for (int64_t i = 0; i < count * WIDTH; i++)
        values[i] = cell(first + i / WIDTH, (int)(i % WIDTH));
    open_doubles(comm, values, count, WIDTH, &encoded->table);
}

static void read_frame(Encoded *e) {
    ck_assert_ok(
        frame_read(&(Job){.comm = e->table.comm}, &e->encoder, &e->table, &e->arena, &e->frame));
    e->matrix = frame_features(&e->frame, (FeatureView){.is_literal = true}, &e->arena);
}

static void encode(EncoderOptions options, Encoded *e) {
    const Job job = {.comm = e->table.comm};
    ck_assert_ok(encoder_fit(&job, &e->table, NULL, &options, &e->encoder));
    read_frame(e);
}

// Its wild cell would otherwise be missing.
static EncoderOptions keeping_heavy(Scaling scaling) {
    static char name[8];
    static const char *names[] = {name};
    snprintf(name, sizeof name, "%d", HEAVY);
    return (EncoderOptions){.purpose = ENCODE_FOR_KERNEL, .scaling = scaling, .keep = {1, names}};
}

static uint64_t fingerprint(const Encoded *encoded) {
    return rows_fingerprint(encoded->table.comm, row_source_of(&encoded->matrix)) +
           rows_fingerprint(encoded->table.comm, row_source_of(&encoded->frame.cells));
}

START_TEST(standard_scaling_matches_long_double) {
    SCOPED(encoded_release) Encoded e = {0};
    open_array(world(), &e);
    encode(keeping_heavy(SCALE_STANDARD), &e);
    ck_assert_int_eq(e.matrix.width, WIDTH + 1);
    for (int c = 0; c < WIDTH; c++) {
        long double sum = 0, squares = 0, count = 0;
        for (int row = 0; row < ROWS; row++)
            if (!isnan(cell(row, c)))
                sum += cell(row, c), count++;
        for (int row = 0; row < ROWS; row++)
            if (!isnan(cell(row, c)))
                squares += powl(cell(row, c) - sum / count, 2);
        for (int64_t i = 0; i < e.matrix.rows.count; i++) {
            const double x = cell(e.matrix.rows.first + i, c);
            const double expected = c == TWO_VALUED ? x == 9
                                    : c == CONSTANT || isnan(x)
                                        ? 0
                                        : (double)((x - sum / count) / sqrtl(squares / count));
            const float *row = matrix_rows(&e.matrix, i, 1);
            // A cell beyond the fence comes back through a logarithm.
            if (!(fabs(row[c] - expected) <
                  (x == 7e8 && c == HEAVY ? 1e-5 : 3e-7) * (1 + fabs(expected))) ||
                (c == WITH_HOLES && row[WIDTH] != (isnan(x) ? 1 : 0)))
                ck_abort_msg("column %d has %g for %g", c, row[c], expected);
        }
    }
}

START_TEST(ranks_and_storage_change_no_bit) {
    const EncoderOptions options = {.purpose = (EncoderPurpose)(_i % 3),
                                    .scaling = (Scaling)(_i / 3)};
    SCOPED(encoded_release) Encoded shared = {0};
    SCOPED(encoded_release) Encoded alone = {0};
    open_array(world(), &shared);
    open_array(comm_wrap(MPI_COMM_SELF), &alone);
    encode(options, &shared);
    encode(options, &alone);
    ck_assert_uint_eq(fingerprint(&shared), fingerprint(&alone));
    SCOPED_JSON *json = encoder_to_json(&shared.encoder);
    SCOPED_JSON *other = encoder_to_json(&alone.encoder);
    ck_assert(json_equal(json, other));

    encoder_release(&shared.encoder);
    ck_assert_ok(encoder_from_json(json, "model", &shared.encoder));
    read_frame(&shared);
    ck_assert_uint_eq(fingerprint(&shared), fingerprint(&alone));
}

START_TEST(unscaled_integers_stay_exact) {
    SCOPED(encoded_release) Encoded e = {0};
    open_array(world(), &e);
    encode(keeping_heavy(SCALE_NONE), &e);
    for (int64_t i = 0; i < e.matrix.rows.count; i += 7) {
        const float *row = matrix_rows(&e.matrix, i, 1);
        ck_assert(row[HEAVY] + e.encoder.sources[HEAVY].number.centre ==
                  cell(e.matrix.rows.first + i, HEAVY));
        ck_assert_double_eq_tol(row[2] + e.encoder.sources[2].number.centre,
                                cell(e.matrix.rows.first + i, 2), 1e-6);
    }
}

START_TEST(pixels_share_a_scale_and_keep_their_holes) {
    const double pixels[] = {0, 51, NAN, 255};
    SCOPED(encoded_release) Encoded e = {0};
    open_doubles(comm_wrap(MPI_COMM_SELF), pixels, 2, 2, &e.table);
    encode((EncoderOptions){.purpose = ENCODE_PIXELS}, &e);
    ck_assert_int_eq(e.matrix.width, 2);
    const float *out = matrix_rows(&e.frame.cells, 0, 2);
    ck_assert(out[0] == 0 && out[1] == 0.2F && isnan(out[2]) && out[3] == 1);
    ck_assert(matrix_rows(&e.matrix, 1, 1)[0] == 0);
}

START_TEST(written_tables_encode_the_same) {
    SCOPED(encoded_release) Encoded original = {0};
    SCOPED(encoded_release) Encoded copy = {0};
    open_array(world(), &original);
    encode((EncoderOptions){.purpose = ENCODE_FOR_MODEL}, &original);
    SCOPED(scan_end) Scan scan = {0};
    SCOPED(table_writer_discard) TableWriter writer = {0};
    OutputColumn columns[WIDTH];
    Cells cells[WIDTH];
    ck_assert_ok(scan_begin_all(&original.table, &scan));
    table_columns_of_scan(&scan, columns, cells);
    const Job job = {.comm = world()};
    const TablePlan plan = {scratch_path(_i < 2 ? "copy.h5" : "copy.csv"), .total_rows = ROWS,
                            .column_count = WIDTH, .columns = columns, .as_matrix = _i == 1};
    ck_assert_ok(table_writer_begin(&job, &plan, &writer));
    table_writer_begin_part(&writer, original.table.rows.count);
    while (scan_next(&scan))
        table_writer_add(&writer, scan.count, cells);
    ck_assert_ok(table_writer_end_part(&writer));
    ck_assert_ok(table_writer_commit(&writer));
    ck_assert_ok(table_open(world(), plan.path, NULL, &copy.table));
    encode((EncoderOptions){.purpose = ENCODE_FOR_MODEL}, &copy);
    ck_assert_uint_eq(fingerprint(&copy), fingerprint(&original));
}

START_TEST(a_damaged_encoder_is_refused) {
    static const char *const columns[] = {
        "",
        "{\"name\":\"a\",\"type\":\"number\",\"indicator\":true,\"offset\":0,\"scale\":0,\"fill\":"
        "0}",
        "{\"name\":\"a\",\"type\":\"number\",\"indicator\":false,\"offset\":0,\"scale\":1,\"fill\":"
        "0}",
        "{\"name\":\"a\",\"type\":\"category\",\"indicator\":true,\"levels\":[\"x\"],\"rare_"
        "levels\":[\"x\"]}",
        "{\"name\":\"a\",\"type\":\"category\",\"indicator\":true,\"coded\":true,\"levels\":[],"
        "\"rare_levels\":[]}",
        "{\"name\":\"a\",\"type\":\"number\",\"indicator\":true,\"offset\":0,\"scale\":1,\"fill\":"
        "0,"
        "\"fenced\":{\"offset\":0,\"scale\":1,\"fill\":0,\"low\":1,\"high\":-1,\"knee\":1}}",
        "{\"name\":7,\"type\":\"category\",\"indicator\":true,\"levels\":[],\"rare_levels\":[]}"};
    SCOPED_JSON *text = json_sprintf(
        "{\"version\":1,\"purpose\":\"model\",\"scale\":\"none\",\"columns\":[%s]}", columns[_i]);
    SCOPED_JSON *json = json_loads(json_string_value(text), 0, NULL);
    ck_assert_ptr_nonnull(json);
    SCOPED(encoder_release) Encoder encoder = {0};
    ck_assert_int_eq(encoder_from_json(json, "model.h5", &encoder), STATUS_BAD_INPUT);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, standard_scaling_matches_long_double);
    tcase_add_loop_test(tests, ranks_and_storage_change_no_bit, 0, 9);
    tcase_add_test(tests, unscaled_integers_stay_exact);
    tcase_add_test(tests, pixels_share_a_scale_and_keep_their_holes);
    tcase_add_loop_test(tests, written_tables_encode_the_same, 0, 3);
    tcase_add_loop_test(tests, a_damaged_encoder_is_refused, 0, 7);
}
