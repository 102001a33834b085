// What a result is worth, as a list of graded checks. docs/report.md states every threshold.
#pragma once

#include "base/error.h"
#include "base/text.h"

// A verdict is as bad as its worst check, and at best good. A note judges nothing.
#define GRADE_NAMES "note|good|caution|poor"
typedef enum { GRADE_NOTE, GRADE_GOOD, GRADE_CAUTION, GRADE_POOR } Grade;

enum { MAX_CHECKS = 24, LONGEST_FINDING = 1536 };

// A finding is plain text, in which two kinds of span are marked for the views to set apart: flags,
// as in "use " CODE("--drop"), and users' names, which go through verdict_name.
#define MARK_CODE "\x01"
#define MARK_NAME "\x02"
#define CODE(text) MARK_CODE text MARK_CODE

#define VERDICT_BLIND_SPOT                                                                         \
    "These checks compare the features alone. They cannot see a change in how the label follows "  \
    "from the features, or a shift in something that the tables do not record."

typedef struct {
    Grade grade;
    const char *title;
    char finding[LONGEST_FINDING];
} Check;

// Starts zeroed.
typedef struct {
    Grade grade;
    const char *headline;
    const char *blind_spot; // or NULL for the usual one
    int count;
    Check checks[MAX_CHECKS];
    char own_headline[LONGEST_FINDING]; // for one that names a column, once it is no longer copied
} Verdict;

static inline const char *verdict_blind_spot(const Verdict *verdict) {
    return verdict->blind_spot ? verdict->blind_spot : VERDICT_BLIND_SPOT;
}

// Returned by value, so that `verdict_name(name).text` can be a printf argument.
typedef struct {
    char text[336];
} MarkedName;

MarkedName verdict_name(const char *name);

// Returns the grade.
Grade verdict_add(Verdict *verdict, Grade grade, const char *title, const char *format, ...)
    PRINTF_LIKE(4);

// The warnings that call for action; see job_note.
typedef struct {
    int count;
    const char *first; // may be NULL
} GraveWarnings;

void check_warnings(GraveWarnings warnings, Verdict *verdict);

// Takes back a note.
void verdict_remove_note(Verdict *verdict, const char *title);

Grade grade_at_most(double value, double good, double tolerable);

static inline Grade grade_capped(Grade grade, Grade worst) {
    return grade < worst ? grade : worst;
}

static inline Grade grade_worse(Grade a, Grade b) {
    return a > b ? a : b;
}

static inline ShortText grade_name(Grade grade) {
    return text_choice(GRADE_NAMES, grade);
}

// The finding without its marks, and with names in quotes.
void check_plain_text(const Check *check, char text[LONGEST_FINDING]);
