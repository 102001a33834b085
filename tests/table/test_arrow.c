// Arrow arrays that are laid out by hand, against the same cells in a CSV file.
#include "table/arrow/arrow.h"

#include "support/parallel.h"
#include "table/scan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct ArrowArray Array;
typedef struct ArrowSchema Schema;

enum { ROWS = 4 };

#define BUFFERS(...)                                                                               \
    .n_buffers = LENGTH_OF(((const void *[]){__VA_ARGS__})), .buffers = (const void *[]) {         \
        __VA_ARGS__                                                                                \
    }
#define FIELD(text)                                                                                \
    { .format = (text), .name = "x" }
// Row 2 is null.
#define VALUES(type, ...)                                                                          \
    { .length = ROWS, .null_count = 1, BUFFERS("\x0b", (type[]){__VA_ARGS__}) }

static const struct {
    Schema schema;
    Array array;
    ColumnType type;
    const char *cells[ROWS];
} cases[] = {
    {FIELD("b"), VALUES(uint8_t, 9), COLUMN_BOOLEAN, {"true", "false", "", "true"}},
    {FIELD("c"), VALUES(int8_t, -128, 127, 9, 0), COLUMN_NUMBER, {"-128", "127", "", "0"}},
    {FIELD("S"), VALUES(uint16_t, 65535, 1, 9, 0), COLUMN_NUMBER, {"65535", "1", "", "0"}},
    {FIELD("L"),
     VALUES(uint64_t, UINT64_MAX, 1, 9, 0),
     COLUMN_NUMBER,
     {"18446744073709551615", "1", "", "0"}},
    {FIELD("l"),
     VALUES(int64_t, INT64_MIN, 9007199254740995, 9, -3),
     COLUMN_NUMBER,
     {"-9223372036854775808", "9007199254740995", "", "-3"}},
    {FIELD("e"), VALUES(uint16_t, 0x3c00, 0xc100, 9, 0x7e00), COLUMN_NUMBER, {"1", "-2.5", "", ""}},
    {FIELD("d:5,2,32"),
     VALUES(int32_t, 10, -7, 9, 99999),
     COLUMN_NUMBER,
     {"0.10", "-0.07", "", "999.99"}},
    {FIELD("d:5,-2,64"), VALUES(int64_t, 10, -7, 9, 0), COLUMN_NUMBER, {"10e2", "-7e2", "", "0e2"}},
    {FIELD("d:38,3"),
     VALUES(int64_t, 1, 1, 0, -1, 9, 9, -1, -1),
     COLUMN_NUMBER,
     {"18446744073709551.617", "-18446744073709551.616", "", "-0.001"}},
    {FIELD("tdD"),
     VALUES(int32_t, -1, 19787, 9, 0),
     COLUMN_TIME,
     {"1969-12-31", "2024-03-05", "", "1970-01-01"}},
    {FIELD("tsn:Europe/Oslo"),
     VALUES(int64_t, -1, 1709649000123456789, 9, 500000000),
     COLUMN_TIME,
     {"1969-12-31 23:59:59.999999999", "2024-03-05 14:30:00.123456789", "",
      "1970-01-01 00:00:00.500000"}},
    {FIELD("ttm"),
     VALUES(int32_t, 0, 52200250, 9, 1000),
     COLUMN_TIME,
     {"00:00:00", "14:30:00.250000", "", "00:00:01"}},
    {FIELD("tDm"), VALUES(int64_t, -1500, 100, 9, 0), COLUMN_NUMBER, {"-1.5", "0.1", "", "0"}},
    {FIELD("tin"),
     VALUES(int32_t, 1, 0, 0, 0, 0, -1, 0, 0, 9, 9, 9, 9, 0, 0, 250000000, 0),
     COLUMN_NUMBER,
     {"2592000", "-86400", "", "0.25"}},
    {FIELD("n"), {.length = ROWS}, COLUMN_NUMBER, {"", "", "", ""}},
    {FIELD("u"),
     {.length = ROWS, .offset = 1, BUFFERS(NULL, (int32_t[]){0, 1, 4, 6, 6, 7}, "?1.5NA2")},
     COLUMN_NUMBER,
     {"1.5", "", "", "2"}},
    {FIELD("Z"),
     {.length = ROWS, BUFFERS(NULL, (int64_t[]){0, 2, 4, 4, 5}, "ab\0\xffz")},
     COLUMN_TEXT,
     {"ab", "0x00ff", "", "z"}},
    {FIELD("vu"),
     {.length = ROWS,
      .null_count = -1,
      BUFFERS("\x0b", (int32_t[]){1, 'a', 0, 0, 14, 0, 1, 2, 9, 9, 9, 9, 0, 0, 0, 0}, "unused",
              "..a longer level", (int64_t[]){6, 16})},
     COLUMN_TEXT,
     {"a", "a longer level", "", ""}},
    {{.format = "c", .name = "x", .dictionary = &(Schema)FIELD("g")},
     {.length = ROWS,
      BUFFERS(NULL, (int8_t[]){3, 0, 2, 3}),
      .dictionary = &(Array)VALUES(double, 0.1, 8, 9, -4)},
     COLUMN_TEXT,
     {"-4", "0.1", "", "-4"}},
    {{.format = "c",
      .name = "x",
      .metadata = "\1\0\0\0\21\0\0\0" ARROW_CATEGORY_KEY "\2\0\0\0no",
      .dictionary = &(Schema)FIELD("g")},
     {.length = ROWS,
      BUFFERS(NULL, (int8_t[]){3, 0, 2, 3}),
      .dictionary = &(Array)VALUES(double, 0.1, 8, 9, -4)},
     COLUMN_NUMBER,
     {"-4", "0.1", "", "-4"}},
    {{.format = "+r",
      .name = "x",
      .n_children = 2,
      .children = (Schema *[]){&(Schema)FIELD("s"), &(Schema)FIELD("i")}},
     {.length = ROWS,
      .offset = 2,
      .n_children = 2,
      .children = (Array *[]){&(Array){.length = 4, BUFFERS(NULL, (int16_t[]){1, 4, 5, 9})},
                              &(Array)VALUES(int32_t, 5, 6, 9, 7)}},
     COLUMN_NUMBER,
     {"6", "6", "", "7"}},
};

static void open_as_csv(const char *const *cells, Table *table) {
    const char *path = scratch_path("cells.csv");
    if (world().rank == 0) {
        FILE *file = fopen(path, "w");
        fprintf(file, "x,y\n%s,1\n%s,1\n%s,1\n%s,1\n", cells[0], cells[1], cells[2], cells[3]);
        fclose(file);
    }
    MPI_Barrier(world().mpi);
    ck_assert_ok(table_open(world(), path, NULL, table));
}

// The last rank holds all rows, so the others read copies.
START_TEST(cells_are_those_of_a_csv_file) {
    SCOPED_ARENA(arena);
    SCOPED(table_close) Table table = {0};
    SCOPED(table_close) Table csv = {0};
    Array array = cases[_i].array;
    const ArrowData data = {cases[_i].schema, &array, world().rank == world().size - 1};
    ck_assert_ok(table_from_arrow(world(), "frame", &data, NULL, &table));
    open_as_csv(cases[_i].cells, &csv);
    ck_assert_int_eq(table.columns[0].type, cases[_i].type);
    ck_assert_int_eq(table.columns[0].is_empty, csv.columns[0].is_empty);
    const char **texts;
    ck_assert_ok(table_read_texts(&table, 0, &arena, &texts));
    for (int i = 0; i < table.rows.count; i++)
        ck_assert_str_eq(texts[i] ? texts[i] : "", cases[_i].cells[table.rows.first + i]);
    if (cases[_i].type == COLUMN_TEXT)
        return;
    double *found, *expected;
    ck_assert_ok(table_read_numbers(&table, 0, &arena, &found));
    ck_assert_ok(table_read_numbers(&csv, 0, &arena, &expected));
    for (int i = 0; i < table.rows.count; i++)
        ck_assert(found[i] == expected[i] || (isnan(found[i]) && isnan(expected[i])));
}
END_TEST

// Each cell holds its row number. Odd ranks have their columns in the other order and types.
START_TEST(ranks_may_hold_any_rows_in_any_batches) {
    enum { HELD = 2500, BATCHES = 4 };
    static const int counts[][3] = {{HELD, 0, 7}, {0, 3, HELD}, {1030, HELD, 1}};
    const int count = counts[_i][world().rank % 3], swap = world().rank % 2;
    const int64_t first = comm_sum_below(world(), count);
    static double reals[HELD];
    static int64_t integers[HELD];
    for (int i = 0; i < count; i++)
        reals[i] = (double)(integers[i] = first + i);
    Schema a = {.format = swap ? "l" : "g", .name = "a"},
           b = {.format = swap ? "g" : "l", .name = "b"};
    Array real = {.length = count, BUFFERS(NULL, reals)};
    Array integer = {.length = count, BUFFERS(NULL, integers)};
    Array *children[] = {&real, &integer}, batches[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        const RowRange rows = range_of_part(count, i, BATCHES);
        batches[i] = (Array){
            .length = rows.count, .offset = rows.first, .n_children = 2, .children = children};
    }
    Schema *fields[] = {swap ? &b : &a, swap ? &a : &b};
    const ArrowData data = {
        {.format = "+s", .n_children = 2, .children = fields}, batches, BATCHES};
    SCOPED(table_close) Table table = {0};
    const bool is_empty = comm_sum_i64(world(), count) == 0;
    ck_assert_ok(table_from_arrow(world(), "frame", &data, NULL, &table));
    ck_assert_int_eq(table.columns[0].is_empty, is_empty);
    SCOPED(scan_end) Scan scan = {0};
    ck_assert_ok(scan_begin_all(&table, &scan));
    scan_align_to_blocks(&scan);
    int64_t right = 0;
    while (scan_next(&scan))
        for (int i = 0; i < 2 * scan.count; i++)
            right += (int64_t)scan.numbers[i] == scan.first + i / 2;
    ck_assert_ok(scan_status(&scan));
    ck_assert_int_eq(comm_sum_i64(world(), right), 2 * comm_sum_i64(world(), count));
}
END_TEST

START_TEST(a_rank_with_other_columns_is_named) {
    Array array = cases[1].array;
    const ArrowData data = {{.format = "c", .name = world().rank == 2 ? "z" : "x"}, &array, 1};
    SCOPED(table_close) Table table = {0};
    const Status status = table_from_arrow(world(), "frame", &data, NULL, &table);
    ck_assert_int_eq(status, world().size > 2 ? STATUS_BAD_INPUT : STATUS_OK);
    if (status != STATUS_OK)
        ck_assert_ptr_nonnull(strstr(error_message(), "rank 2's frame has the column 'z'"));
}
END_TEST

START_TEST(a_code_outside_its_dictionary_is_refused) {
    Array array = {.length = 1,
                   BUFFERS(NULL, (int8_t[]){4}),
                   .dictionary = &(Array)VALUES(double, 1, 2, 3, 4)};
    const ArrowData data = {{.format = "c", .dictionary = &(Schema)FIELD("g")}, &array, 1};
    SCOPED_ARENA(arena);
    SCOPED(table_close) Table table = {0};
    double *values;
    Status status = table_from_arrow(world(), "frame", &data, NULL, &table);
    if (status == STATUS_OK)
        status = table_read_numbers(&table, 0, &arena, &values);
    ck_assert_int_eq(status, STATUS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error_message(), "damaged"));
}
END_TEST

static int releases;

static void release_array(Array *array) {
    releases++, array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    releases++, stream->release = NULL;
}

static int give_schema(struct ArrowArrayStream *stream, Schema *schema) {
    (void)stream;
    *schema = (Schema)FIELD("n");
    return 0;
}

static int give_nine_batches(struct ArrowArrayStream *stream, Array *array) {
    *array = (Array){.length = 1, .release = release_array};
    return ++*(int *)stream->private_data > 9 ? EIO : 0;
}

static const char *give_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the query failed";
}

START_TEST(a_stream_that_fails_is_released_with_its_batches) {
    struct ArrowArrayStream stream = {give_schema, give_nine_batches, give_error, release_stream,
                                      &(int){0}};
    ArrowData data;
    ck_assert_int_eq(arrow_data_take(&stream, "frame", &data), STATUS_BAD_INPUT);
    ck_assert_str_eq(error_message(), "cannot read frame: the query failed");
    arrow_data_release(&data);
    ck_assert_int_eq(releases, 9 + 1);
    ck_assert_int_eq(arrow_data_take(&stream, "frame", &data), STATUS_BAD_INPUT);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, cells_are_those_of_a_csv_file, 0, LENGTH_OF(cases));
    tcase_add_loop_test(tests, ranks_may_hold_any_rows_in_any_batches, 0, 3);
    tcase_add_test(tests, a_rank_with_other_columns_is_named);
    tcase_add_test(tests, a_code_outside_its_dictionary_is_refused);
    tcase_add_test(tests, a_stream_that_fails_is_released_with_its_batches);
}
