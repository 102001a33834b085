#include "support/parallel.h"

#include "table/cells/cell.h"
#include "table/cells/levels.h"

#include <stdio.h>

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

static void add_numbered(LevelSet *set, int64_t first, int64_t count) {
    for (int64_t number = first; number < first + count; number++)
        levels_add(set, (Span){.text = (const char *)&number, .length = sizeof number}, 1);
}

// Level n occurs n + 1 times on each of the ranks up to n.
START_TEST(pooled_levels_have_the_counts_of_all_ranks) {
    enum { LEVELS = 70 };
    LevelSet sets[2] = {0};
    char name[16];
    for (int n = LEVELS - 1; n >= world().rank; n--) {
        snprintf(name, sizeof name, "%d", n);
        levels_add(&sets[1], span_of(name), n + 1);
    }
    if (world().rank == world().size - 1)
        levels_add(&sets[0], span_of("last"), 2);
    ck_assert_ok(levels_pool(world(), sets, 2));
    ck_assert(sets[0].count == 1 && sets[0].levels[0].count == 2 && sets[1].count == LEVELS);
    for (int n = 0; n < LEVELS; n++)
        ck_assert_int_eq(sets[1].levels[n].count, (n + 1) * min_i64(n + 1, world().size));
    levels_release(&sets[0]), levels_release(&sets[1]);
}
END_TEST

START_TEST(ids_are_found_full_without_moving_them) {
    const int64_t total = _i == 0 ? TABLE_MAX_LEVELS * 6 / 5 : TABLE_MAX_LEVELS + 1;
    const RowRange own = range_of_rank(world(), total);
    SCOPED(levels_release) LevelSet set = {0};
    add_numbered(&set, own.first, own.count);
    const int64_t before = comm_traffic().bytes;
    ck_assert_ok(levels_pool(world(), &set, 1));
    ck_assert(set.is_full);
    ck_assert(_i > 0 || comm_traffic().bytes - before < total);
    ck_assert(world().rank == 0 || set.count == own.count || world().size > 3);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, pooled_levels_have_the_counts_of_all_ranks);
    tcase_add_loop_test(tests, ids_are_found_full_without_moving_them, 0, 2);
    tcase_add_test(tests, cells_have_their_kind_and_value);
}
