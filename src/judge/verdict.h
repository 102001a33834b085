// What a page concludes from a command's summary. docs/report.md states every threshold.
#pragma once

#include "store/json.h"

#include <stdbool.h>

// A verdict is as bad as its worst check. A note judges nothing.
typedef enum { GRADE_NOTE, GRADE_GOOD, GRADE_CAUTION, GRADE_POOR } Grade;

enum { MAX_CHECKS = 8 };

// All text is markup.
typedef struct {
    Grade grade;
    const char *title;
    char finding[1024];
} Check;

typedef struct {
    Grade grade;
    const char *headline;
    int count;
    Check checks[MAX_CHECKS];
} Verdict;

void verdict_of_kmm(const json_t *summary, Verdict *verdict);
void verdict_of_mmd(const json_t *summary, Verdict *verdict);

// `columns` is the list that column_shifts_add makes, or NULL for images. `separation` is that of
// the last hidden layer; see Projection.
void verdict_of_train(const json_t *summary, const json_t *columns, double separation,
                      Verdict *verdict);
void verdict_of_mask(const json_t *summary, const json_t *columns, Verdict *verdict);

// The largest shift of a column that counts as balanced: 0.1, or more where two samples of one
// distribution, of these sizes, could show more.
double balance_limit(const json_t *summary);

// For the functions above.
void verdict_add(Verdict *verdict, Grade grade, const char *title, const char *format, ...)
    PRINTF_LIKE(4);
Grade grade_at_most(double value, double good, double tolerable);
void check_warnings(const json_t *summary, Verdict *verdict);

// Judges the shifts after weighting if the columns have them, and is never worse than `worst`.
Grade check_balance(const json_t *summary, const json_t *columns, Grade worst, Verdict *verdict);
