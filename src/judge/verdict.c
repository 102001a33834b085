#include "judge/verdict.h"

#include "report/html.h"

#include <math.h>
#include <stdarg.h>

// The usual limits on a standardised mean difference in matching studies.
static const double balanced_shift = 0.1, tolerable_shift = 0.25;

void verdict_add(Verdict *verdict, Grade grade, const char *title, const char *format, ...) {
    Check *check = &verdict->checks[verdict->count++];
    *check = (Check){grade, title};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->finding, sizeof check->finding, format, arguments);
    va_end(arguments);
    verdict->grade = grade > verdict->grade ? grade : verdict->grade;
}

Grade grade_at_most(double value, double good, double tolerable) {
    return value <= good ? GRADE_GOOD : value <= tolerable ? GRADE_CAUTION : GRADE_POOR;
}

void check_warnings(const json_t *summary, Verdict *verdict) {
    const size_t count = json_array_size(json_object_get(summary, "warnings"));
    if (count > 0)
        verdict_add(verdict, GRADE_CAUTION, "Warnings", "The run gave %zu, shown below.", count);
}

// The largest of f normal deviates passes √(2 ln(20 f)) less than one time in fifty.
double balance_limit(const json_t *summary) {
    const double features = json_number_at(json_object_get(summary, "inputs"), "features");
    const double variance =
        1 / json_number_at(summary, "n_train") + 1 / json_number_at(summary, "n_test");
    return fmax(balanced_shift, round(100 * sqrt(2 * log(20 * features) * variance)) / 100);
}

Grade check_balance(const json_t *summary, const json_t *columns, Grade worst, Verdict *verdict) {
    const json_t *first = json_array_get(columns, 0), *largest = first;
    const bool is_weighted = json_object_get(first, "weighted_shift");
    const char *key = is_weighted ? "weighted_shift" : "shift";
    const double limit = balance_limit(summary);
    int64_t before = 0, after = 0;
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        before += json_number_at(column, "shift") > limit;
        after += json_number_at(column, key) > limit;
        if ((float)json_number_at(column, key) > (float)json_number_at(largest, key))
            largest = column;
    }
    const double shift = json_number_at(largest, key);
    // Small tables excuse a large shift, but cannot vouch for weights that leave one.
    const double good = is_weighted ? fmin(limit, tolerable_shift) : limit;
    const Grade grade = grade_at_most(shift, good, limit + tolerable_shift - balanced_shift);
    char earlier[96] = "";
    if (is_weighted)
        snprintf(earlier, sizeof earlier, " after weighting, and %s before",
                 text_count(before).text);
    verdict_add(
        verdict, grade < worst ? grade : worst,
        is_weighted           ? "Balance"
        : worst == GRADE_NOTE ? "Before correction"
                              : "Columns",
        "Columns shifted by more than %.2f deviations: %s of %s%s. The largest shift%s is "
        "%.2f, in <bdi class=\"name\">%s</bdi>.%s",
        limit, text_count(after).text, text_count((int64_t)json_array_size(columns)).text, earlier,
        is_weighted ? " left" : "", shift,
        html_name(json_text_at(largest, is_weighted ? "least_balanced" : "name")).text,
        limit > balanced_shift
            ? " The usual limit of 0.10 is raised to what chance could give in tables of this size."
            : "");
    return grade;
}
