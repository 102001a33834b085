// What is kept of a weighing that is one of many, such as a group's or an arm's. It holds no
// pointer, so it can be sent to other ranks and saved. All functions are local.
#pragma once

#include "judge/diagnostics.h"
#include "judge/verdict.h"

enum { BRIEF_COLUMNS = 8, BRIEF_TEXT_BYTES = 2048 };

typedef struct {
    int64_t source; // of the encoder
    double shift, weighted_shift, distance, weighted_distance;
} BriefColumn;

typedef struct {
    double effective_rows, mmd2_before, mmd2_after, shift_left, share_unsupported;
    double largest_left; // of the columns' shifts, as the verdict counts them
    int64_t grade, column_count;
    BriefColumn columns[BRIEF_COLUMNS]; // the most shifted, before weighting or after
    char text[BRIEF_TEXT_BYTES];        // the headline, and then the lines, while there is room
} Brief;

// Keeps the checks that are not good, the worst first, and then the list of warnings.
void brief_fill(const Encoder *encoder, const Diagnosis *diagnosis, const Verdict *verdict,
                const json_t *warnings, Brief *brief);

// A check, or without a title a warning. Texts have no marks or control characters.
typedef struct {
    Grade grade;
    const char *title, *text;
} BriefLine;

// Start with a zeroed line.
bool brief_next(const Brief *brief, BriefLine *line);

static inline bool brief_is_worse(const Brief *a, const Brief *b) {
    return a->grade != b->grade ? a->grade > b->grade : a->largest_left > b->largest_left;
}
