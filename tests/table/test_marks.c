// Columns of text that hold more than plain numbers: marks for missing, words, times and durations.
#include "support/parallel.h"

#include "table/cells/evidence.h"
#include "table/reader.h"

// "number 1/-/2", "text" or "refused", for cells that are separated by |.
static void describe(const char *cells, char *out) {
    SCOPED(table_close) Table table = {0};
    ck_assert_ok(table_begin(world(), "a.csv", NULL, &table));
    ck_assert_ok(table_make_columns(&table, 1));
    table.reader = &(const TableReader){0};
    table.columns[0].name = "x";
    Span spans[64];
    int count = 0;
    Evidence evidence = {0};
    for (const char *at = cells; *at; at += *at == '|', count++) {
        spans[count] = (Span){at, (int)strcspn(at, "|")};
        evidence_add(&evidence, table.rules, count, spans[count]);
        at += spans[count].length;
    }
    decide_column_types(&table, &evidence, NULL, 1);
    table.reader = NULL;
    const Column *column = table.columns;
    out += sprintf(out, "%s", column->problem ? "refused" : column_type_name(column->type));
    for (int i = 0; i < count && column->type != COLUMN_TEXT; i++) {
        double value;
        ck_assert(cell_number(table.rules, column, spans[i], &value));
        *out++ = i > 0 ? '/' : ' ';
        out += isnan(value) ? sprintf(out, "-") : sprintf(out, "%.12g", value);
    }
}

static void check(const char *cells, const char *expected) {
    char found[512];
    describe(cells, found);
    ck_assert_msg(strcmp(found, expected) == 0, "%s gives %s, not %s", cells, found, expected);
}

START_TEST(marks_are_missing_among_numbers_and_dates) {
    static const char *const marks[] = {
        ".",      ".a",       ".Z",        "._",        "..",
        "...",    "-",        "--",        "—",         "–",
        ":",      "n.a.",     "N.A.",      "na",        "Nan",
        "None",   "NONE",     "nil",       "Missing",   "unknown",
        "(null)", "(blank)",  "[NULL]",    "<null>",    "not available",
        "k.A.",   "1.#QNAN",  "-1.#IND00", "-nan(ind)", "0000-00-00",
        "#####",  "#NULL!",   "#DIV/0!",   "#div/0!",   "#VALUE!",
        "#NAME?", "#¡VALOR!", "#ДЕЛ/0!",   "#ΤΙΜΗ!",    "Err:502"};
    for (int i = 0; i < LENGTH_OF(marks); i++) {
        char cells[128];
        snprintf(cells, sizeof cells, "%s|1,5|%s|%s", marks[i], marks[i], marks[i]);
        check(cells, "number -/1.5/-/-");
        snprintf(cells, sizeof cells, "1970-01-02|%s", marks[i]);
        check(cells, "time 86400/-");
    }
}

START_TEST(among_words_only_error_values_are_missing) {
    static const char *const errors[] = {"#REF!",     "#NUM!",  "#WERT!", "#NV",
                                         "#¿NOMBRE?", "#ЗНАЧ!", "Err:522"};
    static const char *const levels[] = {"None",   "-",   ".",     "unknown",
                                         "#value", "#AD", "#WIN!", "Err:404"};
    const CellRules rules = {0};
    for (int i = 0; i < LENGTH_OF(errors); i++)
        ck_assert_msg(cell_is_missing(&rules, span_of(errors[i])), "%s", errors[i]);
    for (int i = 0; i < LENGTH_OF(levels); i++)
        ck_assert_msg(!cell_is_missing(&rules, span_of(levels[i])), "%s", levels[i]);
}

START_TEST(numbers_among_words_are_codes_or_are_refused) {
    static const char *const columns[][2] = {
        {"7|12|30|44|<5|<5|<10", "refused"},
        {"7.5|<5|<10|<2|>90", "refused"},
        {"7|12|30|44|12 kg|3 KG|1500EUR", "refused"},
        {"31|45|52|60|refused|refused|don't know", "refused"},
        {"31|45|refused|refused|refused", "refused"},
        {"1.5|2.5|ND|ND|ND", "refused"},
        {"250.83|428|414|786|V57|E878", "text"},
        {"10115|75001|90210|20095|SW1A 1AA|12345-6789|K1A 0B1", "text"},
        {"1|2|3|2|4+|4+|4+", "text"},
        {"red|blue|green|12|None", "text"},
        {"None|unknown|None", "text"},
        {"2010-11|2011-12|2009-10|2012-13", "text"},
        {"36 months|60 months", "text"},
        {"20s|30s|40s", "text"},
        {"1 day|2 days|3 days|longer", "text"},
    };
    for (int i = 0; i < LENGTH_OF(columns); i++)
        check(columns[i][0], columns[i][1]);
}

START_TEST(times_that_do_not_exist_are_refused) {
    static const char *const times[] = {
        "24:59",    "24:00:01",   "24:59:00",         "12:60",           "12:30:60",
        "13:00 PM", "2024-02-30", "2024-01-01 24:30", "20241301T120000", "20240101T245900"};
    for (int i = 0; i < LENGTH_OF(times); i++) {
        char cells[128];
        snprintf(cells, sizeof cells, "01:00:00|02:00:00|%s", times[i]);
        check(cells, "refused");
    }
    check("24:00:00|24:00|23:59:60", "time 86400/86400/86400");
    check("23:10|35:20|41:02|50:15", "refused");
    check("2024-01|2024-02|2024-13", "refused");
}

// The seconds are those of pandas.
START_TEST(compact_stamps_and_periods_are_times) {
    check("20240101T130000|20240101T130000Z|20240101T1300+0100|20240101T130000.5-05",
          "time 1704114000/1704114000/1704110400/1704132000.5");
    check("2024-02|2024Q2|2024-Q2|2024M2|2021-W01|2024-01-01/2024-01-07",
          "time 1706745600/1711929600/1711929600/1706745600/1609718400/1704067200");
    check("20240101|20240102", "number 20240101/20240102");
}

START_TEST(durations_are_seconds) {
    check("1 days 02:03:04|-1 days +23:00:00|0 days|0 days 00:00:00.000250",
          "number 93784/-3600/0/0.00025");
    check("1 day, 2:03:04|-1 day, 23:00:00|0:00:05|NaT", "number 93784/-3600/5/-");
    check("02:03:04|-01:00:00|26:03:04|1 year 2 months 3 days|.",
          "number 7384/-3600/93784/36547200/-");
    check("02:03:04|26:00:00|30:00:00|100:00:00", "number 7384/93600/108000/360000");
    check("1d 2h 3m 4s|-1d -2h|0µs|1s 500ms", "number 93784/-93600/0/1.5");
    check("P1DT2H3M4S|-PT1H|P-1DT23H0M0S|PT0.5S|P2W|P1M|PT1M",
          "number 93784/-3600/-3600/0.5/1209600/2592000/60");
    check("0 days 01:00:00|0 days 02:00:00|soon", "refused");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, marks_are_missing_among_numbers_and_dates);
    tcase_add_test(tests, among_words_only_error_values_are_missing);
    tcase_add_test(tests, numbers_among_words_are_codes_or_are_refused);
    tcase_add_test(tests, times_that_do_not_exist_are_refused);
    tcase_add_test(tests, compact_stamps_and_periods_are_times);
    tcase_add_test(tests, durations_are_seconds);
}
