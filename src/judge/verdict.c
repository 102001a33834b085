#include "judge/verdict.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// A name too long for a finding loses whole characters from its middle, as it would in any view.
MarkedName verdict_name(const char *name) {
    enum { END_BYTES = 160 };
    const size_t length = strlen(name);
    size_t head = length, tail = length;
    if (length > 2 * END_BYTES) {
        for (head = END_BYTES; head > 0 && (name[head] & 0xc0) == 0x80;)
            head--;
        for (tail = length - END_BYTES; (name[tail] & 0xc0) == 0x80;)
            tail++;
    }
    MarkedName marked;
    const int size = snprintf(marked.text, sizeof marked.text, MARK_NAME "%.*s%s%s" MARK_NAME,
                              (int)head, name, head < tail ? "…" : "", name + tail);
    for (int i = 1; i < size - 1; i++)
        if ((unsigned char)marked.text[i] < ' ')
            marked.text[i] = ' ';
    return marked;
}

Grade verdict_add(Verdict *verdict, Grade grade, const char *title, const char *format, ...) {
    verdict->grade = grade_worse(verdict->grade, grade_worse(grade, GRADE_GOOD));
    if (verdict->count == MAX_CHECKS)
        return grade;
    Check *check = &verdict->checks[verdict->count++];
    *check = (Check){.grade = grade, .title = title};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->finding, sizeof check->finding, format, arguments);
    va_end(arguments);
    return grade;
}

Grade grade_at_most(double value, double good, double tolerable) {
    return value <= good ? GRADE_GOOD : value <= tolerable ? GRADE_CAUTION : GRADE_POOR;
}

void check_warnings(int count, Verdict *verdict) {
    if (count > 0)
        verdict_add(verdict, GRADE_CAUTION, "Warnings", "The run gave %d that call%s for a look.",
                    count, count == 1 ? "s" : "");
}

void check_plain_text(const Check *check, char text[LONGEST_FINDING]) {
    for (const char *at = check->finding; *at; at++)
        if (*at != *MARK_CODE)
            *text++ = (char)(*at == *MARK_NAME ? '\'' : *at);
    *text = '\0';
}
