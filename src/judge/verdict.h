// What a result is worth, as a list of graded checks. docs/report.md states every threshold.
#pragma once

#include "judge/column_shifts.h"
#include "store/json.h"

// A verdict is as bad as its worst check. A note judges nothing.
typedef enum { GRADE_NOTE, GRADE_GOOD, GRADE_CAUTION, GRADE_POOR } Grade;

enum { MAX_CHECKS = 8 };

// A finding is plain text, in which two kinds of span are marked for the views to set apart: flags,
// as in "use " CODE("--drop"), and users' names, which go through verdict_name.
#define MARK_CODE "\x01"
#define MARK_NAME "\x02"
#define CODE(text) MARK_CODE text MARK_CODE

typedef struct {
    Grade grade;
    const char *title;
    char finding[1024];
} Check;

// Starts zeroed.
typedef struct {
    Grade grade;
    const char *headline;
    int count;
    Check checks[MAX_CHECKS];
} Verdict;

// Returned by value, so that `verdict_name(name).text` can be a printf argument.
typedef struct {
    char text[512];
} MarkedName;

MarkedName verdict_name(const char *name);

void verdict_add(Verdict *verdict, Grade grade, const char *title, const char *format, ...)
    PRINTF_LIKE(4);
Grade grade_at_most(double value, double good, double tolerable);
void check_warnings(size_t count, Verdict *verdict);

// Judges the shifts after weighting if the columns have them, and is never worse than `worst`.
Grade check_balance(const ColumnShifts *columns, Grade worst, Verdict *verdict);
