#include "base/numbers.h"
#include "base/random.h"
#include "base/top_items.h"
#include "report/html.h"
#include "report/plots/axis.h"
#include "support/parallel.h"

#include <math.h>

START_TEST(names_are_escaped_and_cut_in_the_middle) {
    ck_assert_str_eq(html_name("<a b=\"c\" d='e'>&").text,
                     "&lt;a b=&quot;c&quot; d=&#39;e&#39;&gt;&amp;");
    ck_assert_str_eq(html_name("a\nb\xff"
                               "c\xe2\x82")
                         .text,
                     "a b\uFFFDc\uFFFD\uFFFD");
    ck_assert_str_eq(html_name((const char[]){'\xe2', '\x80', '\xae', 'x', 0}).text, "\uFFFDx");
    ck_assert_str_eq(html_name(NULL).text, "");
    char name[3 * LONGEST_NAME] = "";
    for (size_t length = 1; length < sizeof name; length++) {
        name[length - 1] = '"';
        const size_t expected = length <= LONGEST_NAME ? 6 * length : 6 * (LONGEST_NAME - 1) + 3;
        ck_assert_uint_eq(strlen(html_name(name).text), expected);
    }
    char text[32] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    html_put(out, "αβγδεζηθ_17", 9);
    fclose(out);
    ck_assert_str_eq(text, "αβγδε…_17");
}
END_TEST

START_TEST(figures_read_well) {
    ck_assert_str_eq(text_figure(12345.6).text, "12,346");
    ck_assert_str_eq(text_figure(-0.0).text, "0");
    ck_assert_str_eq(text_figure(NAN).text, "–");
    ck_assert_str_eq(text_percent(0.0042).text, "0.42%");
    ck_assert_str_eq(text_percent(0.997).text, "99.7%");
    ck_assert_str_eq(text_percent(-1e-9).text, "0%");
    const Ticks days = axis_ticks(
        &(Axis){.kind = AXIS_TIME, .low = 1704067200, .high = 1704067200 + 3 * 86400}, 40);
    ck_assert_str_eq(days.labels[0].text, "2024-01-01");
}
END_TEST

static double read_label(const char *label) {
    char *unit;
    const double number = strtod(label, &unit);
    return number * (*unit == 'k' ? 1e3 : *unit == 'M' ? 1e6 : *unit == 'b' ? 1e9 : 1);
}

START_TEST(labels_say_where_their_ticks_are_at_any_magnitude) {
    Random random = random_stream(random_key(0, "axes"), 0);
    for (int trial = 0; trial < 5000; trial++) {
        const double size = pow(10, 60 * random_uniform(&random) - 30);
        const double start = size * random_normal(&random);
        Axis axis = axis_empty(trial % 4 == 0 ? AXIS_LOG : AXIS_NUMBER, NULL);
        axis_include(&axis, start);
        axis_include(&axis, start + size * pow(10, 4 - 16 * random_uniform(&random)));
        axis_include(&axis, NAN);
        axis_pad(&axis);
        const Ticks ticks = axis_ticks(&axis, 38);
        ck_assert_msg(ticks.count > 0, "no tick from %g to %g", axis.low, axis.high);
        for (int i = 0; i < ticks.count; i++) {
            const double place = axis_place(&axis, ticks.values[i]);
            ck_assert_msg(fabs(axis_place(&axis, read_label(ticks.labels[i].text)) - place) < 0.01,
                          "%.17g is labelled %s", ticks.values[i], ticks.labels[i].text);
            const double gap = i > 0 ? place - axis_place(&axis, ticks.values[i - 1]) : 100;
            ck_assert_double_gt(gap, 5);
        }
    }
}
END_TEST

START_TEST(top_items_are_the_highest_and_the_earliest_of_equals) {
    static const double scores[] = {1, 5, 3, 5, 0, 4, 3};
    TopItems top = {.max = 4};
    for (int i = 0; i < LENGTH_OF(scores); i++)
        top_items_offer(&top, i, scores[i]);
    ck_assert_int_eq(top.count, 4);
    ck_assert_mem_eq(top.items, ((int[]){1, 3, 5, 2}), 4 * sizeof(int));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, names_are_escaped_and_cut_in_the_middle);
    tcase_add_test(tests, figures_read_well);
    tcase_add_test(tests, labels_say_where_their_ticks_are_at_any_magnitude);
    tcase_add_test(tests, top_items_are_the_highest_and_the_earliest_of_equals);
}
