#include "support/parallel.h"

#include "table/cells/cell.h"

START_TEST(cells_have_their_kind_and_value) {
    static const struct {
        const char *text;
        CellKind kind;
        double value; // with a decimal point and the month first, unless the kind says otherwise
    } cases[] = {
        {"-12", KIND_NUMBER, -12},
        {"1E3", KIND_NUMBER, 1000},
        {"1 234 567", KIND_NUMBER, 1234567},
        {"0.125", KIND_POINT, 0.125},
        {"1,234.5", KIND_POINT, 1234.5},
        {"12,34,567", KIND_POINT, 1234567},
        {"1'234.5", KIND_POINT, 1234.5},
        {"($1,200.50)", KIND_POINT, -1200.5},
        {"0.5-", KIND_POINT, -0.5},
        {"12.5%", KIND_POINT, 0.125},
        {"−1.234,5 €", KIND_COMMA, -1234.5},
        {"1,5e-1", KIND_COMMA, 0.15},
        {"1.234", KIND_UNSURE_POINT, 1.234},
        {"1,234", KIND_UNSURE_COMMA, 1234},
        {"2024-02-29T12:00:00.5+01:00", KIND_TIME, 1709204400.5},
        {"Tue, Mar 5, 2024 12:30 AM", KIND_TIME, 1709598600},
        {"05-Mar-24", KIND_TIME, 1709596800},
        {"1:30 PM", KIND_TIME, 48600},
        {"13.01.1969", KIND_DAY_FIRST, -30499200},
        {"1/13/24", KIND_MONTH_FIRST, 1705104000},
        {"01/02/2024", KIND_UNSURE_DATE, 1704153600},
        {"TRUE", KIND_BOOLEAN, 1},
        {.text = "V57.1", .kind = KIND_CODE},
        {.text = "2009_10", .kind = KIND_WORD},
        {.text = "2023-02-29", .kind = KIND_WORD},
        {.text = "0x1F", .kind = KIND_WORD},
        {.text = "1.2.10", .kind = KIND_WORD},
        {.text = "12,34,5", .kind = KIND_WORD},
        {.text = "None", .kind = KIND_WORD},
        {.text = "Nan", .kind = KIND_WORD},
        {.text = "-", .kind = KIND_WORD},
        {.text = "#N/A", .kind = KIND_MISSING},
    };
    const CellRules rules = {0};
    for (int i = 0; i < LENGTH_OF(cases); i++) {
        bool is_plain;
        const CellKind kind = cell_kind(&rules, span_of(cases[i].text), &is_plain);
        ck_assert_msg(kind == cases[i].kind, "%s has the kind %d", cases[i].text, kind);
        const Column column = {
            .type = kind_is_number(kind)   ? COLUMN_NUMBER
                    : kind == KIND_BOOLEAN ? COLUMN_BOOLEAN
                                           : COLUMN_TIME,
            .style = {.decimal_comma = kind == KIND_COMMA, .day_first = kind == KIND_DAY_FIRST}};
        double value = 0;
        if (kind <= KIND_BOOLEAN)
            ck_assert(cell_number(&rules, &column, span_of(cases[i].text), &value));
        ck_assert_msg(value == cases[i].value, "%s is %.17g", cases[i].text, value);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, cells_have_their_kind_and_value);
}
