#include "support/parallel.h"

#include "base/random.h"
#include "table/writer.h"
#include "text/number_text.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

static const char *save(const char *bytes, size_t size, bool is_gzipped) {
    const char *path = scratch_path("table.txt");
    MPI_Barrier(MPI_COMM_WORLD);
    if (world().rank == 0) {
        gzFile file = gzopen(path, is_gzipped ? "wb1" : "wbT");
        gzwrite(file, bytes, (unsigned)size);
        ck_assert_int_eq(gzclose(file), Z_OK);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return path;
}

// "name=1/2|name='a'/-": columns, with numbers bare, text quoted and - for missing. An index is
// starred.
static void render(const Table *table, char *out) {
    for (int c = 0; c < table->column_count; c++) {
        SCOPED_ARENA(arena);
        const Column *column = &table->columns[c];
        const char **texts = NULL;
        double *numbers = NULL;
        ck_assert_ok(column->type == COLUMN_TEXT ? table_read_texts(table, c, &arena, &texts)
                                                 : table_read_numbers(table, c, &arena, &numbers));
        out += sprintf(out, "%s%s%s=", c ? "|" : "", column->is_index ? "*" : "", column->name);
        for (int64_t row = 0; row < table->rows.total; row++) {
            char cell[64] = "-";
            const int64_t i = row - table->rows.first;
            if (range_holds(table->rows, row) && texts && texts[i])
                snprintf(cell, sizeof cell, "'%s'", texts[i]);
            if (range_holds(table->rows, row) && numbers && !isnan(numbers[i]))
                number_format(numbers[i], cell);
            comm_broadcast(world(), cell, sizeof cell,
                           (int)range_owner(table->rows.total, row, world().size));
            out += sprintf(out, "%s%s", row ? "/" : "", cell);
        }
    }
}

static const char *const readings[][2] = {
    {"\xef\xbb\xbf a ;b\r\n1,5; x \r\n\r\n;\r\n1.234,5;NA", "a=1.5/1234.5|b='x'/-"},
    {"a\tb\r1\t\r\t\"y\r\"\r", "a=1/-|b=-/'y\r'"},
    {"  a   b\n 1   2.5\n-3 \t 4\n", "a=1/-3|b=2.5/4"},
    {"a b c\n1  3\n4 5 \n", "a=1/4|b=-/5|c=3/-"},
    {"a|b\n1|café\n2|€\n", "a=1/2|b='café'/'€'"},
    {"Sales, 2024\n\nRegion: all\na;b\n1,5;2\n2,5;3\n", "a=1.5/2.5|b=2/3"},
    {"Report,,\nMade:,2024-01-01,\n,,\na,b,c\n1,2,3\n4,5,6\n", "a=1/4|b=2/5|c=3/6"},
    {"# by hand, twice\n# a,b\n1,2\n3,4\n", "a=1/3|b=2/4"},
    {"# a b\n1.0e+00 2\n3 4\n", "a=1/3|b=2/4"},
    {"#,b\n1,2\n3,4\n", "#=1/3|b=2/4"},
    {"sep=;\na;b\n1;2\n", "a=1|b=2"},
    {"1.5,x\n2.5,y\n", "0=1.5/2.5|1='x'/'y'"},
    {"1.5,,\n2.5,1,7\n3.5,2,8\n", "0=1.5/2.5/3.5|1=-/1/2|2=-/7/8"},
    {"1,5;2,5\n3,5;4,5\n", "0=1.5/3.5|1=2.5/4.5"},
    {"0,1\n0.5,1.5\n2.5,3.5\n", "0=0.5/2.5|1=1.5/3.5"},
    {"land,2019,2020\nx,0.5,1\ny,1.5,2\n", "land='x'/'y'|2019=0.5/1.5|2020=1/2"},
    {",a\n0,5\n1,6\n", "*index=0/1|a=5/6"},
    {"\"\",\"index\"\n\"1\",5\n\"2\",6\n", "*index.1=1/2|index=5/6"},
    {"\"a\" \"b\"\n\"1\" 5 \"x \\\"y\\\"\"\n\"2\" 6 NA\n", "*index=1/2|a=5/6|b='x \"y\"'/-"},
    {"a,b,\n1,2,\n3,4,\n", "a=1/3|b=2/4"},
    {"a,b\n1,2,\n3,4,\n", "a=1/3|b=2/4"},
    {",a,b\n,1,2\n,3,4\n", "a=1/3|b=2/4"},
    {"a,a,a.1\n1,2,3\n", "a=1|a.2=2|a.1=3"},
    {"a\n1,5\n2,25\n", "a=1.5/2.25"},
    {"a\n1\n\"\"\n\n3\n", "a=1/-/3"},
    {"city\nNew York\nSan Jose\n", "city='New York'/'San Jose'"},
    {"a,b\n5'10\",1\n\"5\" nail,2\n", "a='5'10\"'/'\"5\" nail'|b=1/2"},
    {"a;b\n1.234;0,5\n", "a=1234|b=0.5"},
    {"a,b\n\"1,234\",0.5\n", "a=1234|b=0.5"},
    {"a,b,c\n02/01/1970,13/01/1970,true\n", "a=86400|b=1036800|c=1"},
    {"land,missing\nx,None\ny,3\nz,4\n", "land='x'/'y'/'z'|missing=-/3/4"},
    {"1.5,.\n2.5,.\n3.5,7\n", "0=1.5/2.5/3.5|1=-/-/7"},
    {"a,b\n.,unknown\n1,.\n2,.\n.,3\n", "a=1/2/-|b=-/-/3"},
    {"a,b,c\n.,unknown,5.5\n1,.,6\n2,.,7\n.,3,8\n", "a=-/1/2/-|b=-/-/-/3|c=5.5/6/7/8"},
    {"ARROW1,b\n1,2\n", "ARROW1=1|b=2"},
    {"a,b\n", "a=|b="},
};

START_TEST(ordinary_files_are_read) {
    SCOPED(table_close) Table table = {0};
    const char *text = readings[_i][0];
    ck_assert_ok(table_open(world(), save(text, strlen(text), false), NULL, &table));
    char found[1024];
    render(&table, found);
    ck_assert_str_eq(found, readings[_i][1]);
}

static const char *const refusals[][2] = {
    {"", "is empty"},
    {"a|b\n1|x\n2|caf\xe9\n3|\x80\n", "line 3: it is not UTF-8 text; give --encoding"},
    {"a,b\n1,2\n3\n4,5\n6,7,8\n", "line 3: it has 1 field, but the header has 2"},
    {"a,b\n\"x\ny\",2\n3,4\n3,4\n5,6,7\n", "line 6: it has 3 fields"},
    {"a,b\n0.5,1,2\n1.5,3,4\n", "line 2: it has 3 fields"},
    {"a,b,c\n1,2\n3,4\n", "line 2: it has 2 fields"},
    {"a,b\n1,2\n3,\"x\n4,y\n", "line 3: a quote opens and never closes"},
    {"a,b\n1,2\n3,\"x\n4,\"y\"\n", "line 3: a quote opens here"},
    {"0,1\n1,1\n0,0\n", "--header"},
    {"a,b\n1,2\n2,3\noops,4\n5,6\n", "row 3 holds 'oops'"},
    {"a;b\n1.234;1\n", "--decimal"},
    {"a,b\n\"1,234\",1\n", "--decimal"},
    {"a;b\n1.5;1\n2.5;1\n1,5;1\n", "row 3 holds '1,5'"},
    {"a,b\n01/02/2024,1\n03/03/2024,1\n", "--date-order"},
    {"a,b\n13/02/2024,1\n14/02/2024,1\n02/13/2024,1\n", "row 3 holds '02/13/2024'"},
    {"a,b\n1,1\n-inf,2\n1e999,3\n", "column 'a': row 2 is infinite"},
};

static Status read_first_column(const char *path) {
    SCOPED(table_close) Table table = {0};
    SCOPED_ARENA(arena);
    double *values;
    TRY(table_open(world(), path, NULL, &table));
    return table_read_numbers(&table, 0, &arena, &values);
}

START_TEST(faults_are_named) {
    const char *text = refusals[_i][0];
    ck_assert_int_eq(read_first_column(save(text, strlen(text), false)), STATUS_BAD_INPUT);
    ck_assert_msg(strstr(error_message(), refusals[_i][1]), "%s", error_message());
}

enum { LONGEST_CELL = 200 };

// Text that is mostly quotes, delimiters and line ends, so that a rank's bytes often start inside a
// cell and at what looks like a row.
static const char *hostile_text(int seed, int64_t row, char *text) {
    static const char *const pieces[] = {"\"", ",", "\n", "\r\n", "\n7,8,x\n", " ", ";", "\\", "é"};
    Random random = random_stream(random_key(seed, "text"), row);
    char *out = stpcpy(text, "x");
    for (int64_t left = random_below(&random, 16); left > 0; left--)
        out = stpcpy(out, pieces[random_below(&random, LENGTH_OF(pieces))]);
    return row % 7 == 6 ? NULL : text;
}

static double some_number(int seed, int64_t row) {
    Random random = random_stream(random_key(seed, "number"), row);
    return row % 5 == 4 ? NAN : random_normal(&random) * 1e3;
}

static const char *write_hostile(int seed, int64_t total) {
    const OutputColumn columns[] = {{.name = "row", .type = CELL_INTEGER},
                                    {.name = "a/b", .type = CELL_DOUBLE},
                                    {"text", CELL_TEXT, .longest = LONGEST_CELL}};
    const TablePlan plan = {scratch_path(seed % 5 == 4 ? "hostile.h5" : "hostile.csv"),
                            .total_rows = total, .column_count = 3, .columns = columns};
    const Job job = {.comm = world()};
    SCOPED(table_writer_discard) TableWriter writer = {0};
    ck_assert_ok(table_writer_begin(&job, &plan, &writer));
    for (int part = 0; part < 2; part++) {
        const RowRange all = range_of_part(total, part, 2),
                       mine = range_of_rank(world(), all.count);
        table_writer_begin_part(&writer, mine.count);
        for (int64_t row = all.first + mine.first; row < all.first + mine.first + mine.count;
             row++) {
            char buffer[LONGEST_CELL];
            const char *text = hostile_text(seed, row, buffer);
            const double number = some_number(seed, row);
            table_writer_add(&writer, 1,
                             (Cells[]){{.values = &row}, {.values = &number}, {.values = &text}});
        }
        ck_assert_ok(table_writer_end_part(&writer));
    }
    ck_assert_ok(table_writer_commit(&writer));
    return plan.path;
}

static void check_hostile(const char *path, int seed, int64_t total) {
    SCOPED(table_close) Table table = {0};
    SCOPED_ARENA(arena);
    double *rows, *numbers;
    const char **texts;
    ck_assert_ok(table_open(world(), path, NULL, &table));
    ck_assert_int_eq(table.rows.total, total);
    ck_assert_int_eq(table_find(&table, " A/B "), 1);
    ck_assert_ok(table_read_texts(&table, 2, &arena, &texts));
    ck_assert_ok(table_read_numbers(&table, 0, &arena, &rows));
    ck_assert_ok(table_read_numbers(&table, 1, &arena, &numbers));
    for (int64_t i = 0; i < table.rows.count; i++) {
        char buffer[LONGEST_CELL];
        const int64_t row = table.rows.first + i;
        const char *text = hostile_text(seed, row, buffer);
        const double number = some_number(seed, row);
        if (rows[i] != (double)row || (isnan(number) ? !isnan(numbers[i]) : numbers[i] != number) ||
            (text && texts[i] ? strcmp(text, texts[i]) != 0 : text != texts[i]))
            ck_abort_msg("row %d changed", (int)row);
    }
}

// The last is large enough for a rank's text to overflow the writer's buffer.
START_TEST(what_is_written_is_read_back) {
    const int64_t total = _i < 25 ? 1 + _i * _i : 160000;
    check_hostile(write_hostile(_i, total), _i, total);
}

// The text has only Latin-1 characters.
static size_t to_utf16(const unsigned char *text, size_t size, bool is_big_endian, char *out) {
    size_t length = 2;
    out[is_big_endian] = '\xff', out[!is_big_endian] = '\xfe';
    for (size_t i = 0; i < size; i++, length += 2) {
        const bool has_two_bytes = text[i] > 127;
        out[length + is_big_endian] =
            (char)(has_two_bytes ? text[i] << 6 | (text[i + 1] & 63) : text[i]);
        i += has_two_bytes;
    }
    return length;
}

// Long enough to need several of the points from which decoding resumes.
START_TEST(gzip_and_utf16_change_nothing) {
    enum { ROWS = 60000, ROOM = 1 << 23 };
    SCOPED_ARENA(arena);
    char *text = ARENA_ARRAY(&arena, char, ROOM), *wide = ARENA_ARRAY(&arena, char, 2 * ROOM);
    FILE *file = fopen(write_hostile(0, ROWS), "rb");
    const size_t size = fread(text, 1, ROOM, file);
    fclose(file);
    const size_t wide_size = to_utf16((unsigned char *)text, size, _i == 2, wide);
    check_hostile(_i == 0 ? save(text, size, true) : save(wide, wide_size, _i == 2), 0, ROWS);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, ordinary_files_are_read, 0, LENGTH_OF(readings));
    tcase_add_loop_test(tests, faults_are_named, 0, LENGTH_OF(refusals));
    tcase_add_loop_test(tests, what_is_written_is_read_back, 0, 26);
    tcase_add_loop_test(tests, gzip_and_utf16_change_nothing, 0, 3);
}
