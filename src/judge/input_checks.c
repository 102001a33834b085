#include "judge/input_checks.h"

#include <stdio.h>

static void name_in_headline(const char *name, const char *finding, Verdict *verdict) {
    Check named;
    snprintf(named.finding, sizeof named.finding, "%s%sThe column %s %s.",
             verdict->grade == GRADE_GOOD ? "" : verdict->headline,
             verdict->grade == GRADE_GOOD ? "" : " ", verdict_name(name).text, finding);
    check_plain_text(&named, verdict->own_headline);
    verdict->headline = verdict->own_headline;
}

static void check_placeholder(const Screening *screening, Verdict *verdict) {
    if (!screening->placeholder)
        return;
    name_in_headline(screening->placeholder,
                     "has one value in every test row, so the result is for such rows alone",
                     verdict);
    char others[64] = "";
    if (screening->placeholder_count > 1)
        snprintf(others, sizeof others, " The same goes for %d more.",
                 screening->placeholder_count - 1);
    verdict_add(verdict, GRADE_CAUTION, "Constant in test",
                "%s has one value in the test table, and another in %s of the training rows.%s If "
                "it is a placeholder for what is not yet known, name it in " CODE(
                    "--drop") "; if it is real, in " CODE("--keep") ".",
                verdict_name(screening->placeholder).text,
                text_percent(screening->placeholder_share).text, others);
}

static bool is_doubtful(Omission why, bool seeks_shift) {
    return why == OMIT_RECODED ||
           (seeks_shift && why != OMIT_ID && why != OMIT_TIME && why != OMIT_LABEL);
}

static void check_omitted(const Screening *screening, bool seeks_shift, Verdict *verdict) {
    const OmittedColumn *column = screening->omitted, *end = column + screening->omitted_count;
    while (column < end && !is_doubtful(column->why, seeks_shift))
        column++;
    if (column == end)
        return;
    name_in_headline(column->name, "could not be compared, and was left out", verdict);
    verdict_add(
        verdict, GRADE_CAUTION, "Left out", "%s is left out (%s). %s" CODE("--drop") ".",
        verdict_name(column->name).text, omission_text(column->why),
        column->why == OMIT_RECODED
            ? "If its levels mean the same things in both tables, write them alike; if not, "
              "name it in "
            : "If that is expected, name it in ");
}

void check_screening(const Screening *screening, bool seeks_shift, Verdict *verdict) {
    if (screening->omitted_count > 0)
        check_omitted(screening, seeks_shift, verdict);
    check_placeholder(screening, verdict);
}
