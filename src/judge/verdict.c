#include "judge/verdict.h"

#include <stdarg.h>
#include <string.h>

// A name too long for a finding loses whole characters from its middle, as it would in any view.
MarkedName verdict_name(const char *name) {
    enum { END_BYTES = 240 };
    const size_t length = strlen(name);
    size_t head = length, tail = length;
    if (length > 2 * END_BYTES) {
        for (head = END_BYTES; head > 0 && (name[head] & 0xc0) == 0x80;)
            head--;
        for (tail = length - END_BYTES; (name[tail] & 0xc0) == 0x80;)
            tail++;
    }
    MarkedName marked;
    const int size = snprintf(marked.text, sizeof marked.text, MARK_NAME "%.*s%s" MARK_NAME,
                              (int)head, name, name + tail);
    for (int i = 1; i < size - 1; i++)
        if ((unsigned char)marked.text[i] < ' ')
            marked.text[i] = ' ';
    return marked;
}

void verdict_add(Verdict *verdict, Grade grade, const char *title, const char *format, ...) {
    Check *check = &verdict->checks[verdict->count++];
    *check = (Check){.grade = grade, .title = title};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->finding, sizeof check->finding, format, arguments);
    va_end(arguments);
    verdict->grade = grade > verdict->grade ? grade : verdict->grade;
}

Grade grade_at_most(double value, double good, double tolerable) {
    return value <= good ? GRADE_GOOD : value <= tolerable ? GRADE_CAUTION : GRADE_POOR;
}

void check_warnings(size_t count, Verdict *verdict) {
    if (count > 0)
        verdict_add(verdict, GRADE_CAUTION, "Warnings", "The run gave %zu, shown below.", count);
}

Grade check_balance(const ColumnShifts *columns, Grade worst, Verdict *verdict) {
    const bool is_weighted = columns->is_weighted;
    const ColumnShift *largest = column_least_balanced(columns);
    const double limit = columns->limit, shift = largest->weighted_shift;
    // Small tables excuse a large shift, but cannot vouch for weights that leave one.
    const double good = is_weighted ? fmin(limit, TOLERABLE_SHIFT) : limit;
    const Grade grade = grade_at_most(shift, good, limit + TOLERABLE_SHIFT - BALANCED_SHIFT);
    char earlier[96] = "";
    if (is_weighted)
        snprintf(earlier, sizeof earlier, " after weighting, and %s before",
                 text_count(columns_over_limit(columns, false)).text);
    verdict_add(
        verdict, grade < worst ? grade : worst,
        is_weighted           ? "Balance"
        : worst == GRADE_NOTE ? "Before correction"
                              : "Columns",
        "Columns shifted by more than %.2f deviations: %s of %s%s. The largest shift%s is "
        "%.2f, in %s.%s",
        limit, text_count(columns_over_limit(columns, true)).text, text_count(columns->count).text,
        earlier, is_weighted ? " left" : "", shift,
        verdict_name(is_weighted ? largest->least_balanced : largest->source->name).text,
        limit > BALANCED_SHIFT
            ? " The usual limit of 0.10 is raised to what chance could give in tables of this size."
            : "");
    return grade;
}
