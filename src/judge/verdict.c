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

// A warning's cause comes before its first semicolon, and its remedy after it.
void check_warnings(GraveWarnings warnings, Verdict *verdict) {
    if (warnings.count == 0)
        return;
    char cause[400];
    snprintf(cause, sizeof cause, "%s", warnings.first ? warnings.first : "");
    char *end = strstr(cause, "; ");
    if (!end && strlen(cause) == sizeof cause - 1)
        end = strrchr(cause, ' ');
    if (end)
        *end = '\0';
    for (char *at = cause; *at; at++)
        *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    if (warnings.count == 1)
        verdict_add(verdict, GRADE_CAUTION, "Warnings", "One calls for a look: %s.", cause);
    else
        verdict_add(verdict, GRADE_CAUTION, "Warnings", "%d call for a look. The first: %s.",
                    warnings.count, cause);
}

void verdict_remove_note(Verdict *verdict, const char *title) {
    int kept = 0;
    for (int i = 0; i < verdict->count; i++)
        if (verdict->checks[i].grade != GRADE_NOTE || strcmp(verdict->checks[i].title, title) != 0)
            memmove(&verdict->checks[kept++], &verdict->checks[i], sizeof(Check));
    verdict->count = kept;
}

void check_plain_text(const Check *check, char text[LONGEST_FINDING]) {
    for (const char *at = check->finding; *at; at++)
        if (*at != *MARK_CODE)
            *text++ = (char)(*at == *MARK_NAME ? '\'' : *at);
    *text = '\0';
}
