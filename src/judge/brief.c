#include "judge/brief.h"

#include "base/top_items.h"

#include <stdio.h>
#include <string.h>

// The last digits of a diagnosis depend on the ranks, and those of a team on the other parts.
static double rounded(double figure) {
    return round(1e9 * figure) / 1e9;
}

static void take_columns(const Encoder *encoder, const ColumnShifts *columns, Brief *brief) {
    if (columns->count == 0)
        return;
    const ColumnShift *worst = column_least_balanced(columns);
    TopItems chosen = {.max = BRIEF_COLUMNS};
    for (int c = 0; c < columns->count; c++) {
        const ColumnShift *column = &columns->of[c];
        top_items_offer(&chosen, c,
                        fmax(column->judged_before.counted, column->judged_after.counted));
    }
    bool has_worst = false;
    for (int i = 0; i < chosen.count; i++) {
        const ColumnShift *column = &columns->of[chosen.items[i]];
        column = i == chosen.count - 1 && !has_worst ? worst : column;
        has_worst |= column == worst;
        brief->columns[brief->column_count++] =
            (BriefColumn){column->source - encoder->sources, rounded(column->shift),
                          rounded(column->weighted_shift), rounded(column->distance.before.size),
                          rounded(column->distance.after.size)};
    }
    brief->largest_left = rounded(worst->judged_after.counted);
}

// A line is its grade as a digit, its title and its text, and the last two end in a zero.
static void add_line(BriefLine line, char **end, Brief *brief) {
    const size_t size = strlen(line.title) + strlen(line.text) + 3;
    if (size >= (size_t)(brief->text + sizeof brief->text - *end))
        return;
    snprintf(*end, size, "%d%s%c%s", line.grade, line.title, '\0', line.text);
    for (const char *next = *end + size; *end < next; ++*end)
        **end = (char)(**end && (unsigned char)**end < ' ' ? ' ' : **end);
}

void brief_fill(const Encoder *encoder, const Diagnosis *diagnosis, const Verdict *verdict,
                const json_t *warnings, Brief *brief) {
    *brief = (Brief){.effective_rows = diagnosis->weights.effective_size,
                     .mmd2_before = rounded(diagnosis->mismatch.before),
                     .mmd2_after = rounded(diagnosis->mismatch.after),
                     .shift_left = diagnosis->left.is_measured ? diagnosis->left.share : NAN,
                     .share_unsupported = rounded(diagnosis->support.share_unsupported),
                     .grade = verdict->grade};
    take_columns(encoder, &diagnosis->columns, brief);
    char *end = brief->text, text[LONGEST_FINDING];
    end += snprintf(end, sizeof brief->text, "%.400s", verdict->headline) + 1;
    for (Grade grade = GRADE_POOR; grade > GRADE_GOOD; grade--) {
        for (const Check *c = verdict->checks; c < verdict->checks + verdict->count; c++) {
            if (c->grade != grade)
                continue;
            check_plain_text(c, text);
            add_line((BriefLine){grade, c->title, text}, &end, brief);
        }
    }
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));
        if (warning)
            add_line((BriefLine){GRADE_NOTE, "", warning}, &end, brief);
    }
}

bool brief_next(const Brief *brief, BriefLine *line) {
    const char *at = line->text ? line->text : brief->text;
    at += strlen(at) + 1;
    if (!*at)
        return false;
    *line = (BriefLine){(Grade)(*at - '0'), at + 1, at + strlen(at) + 1};
    return true;
}
