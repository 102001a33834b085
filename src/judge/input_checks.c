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

static void check_doubtful(const Screening *screening, Verdict *verdict) {
    for (int i = 0; i < screening->omitted_count; i++) {
        const OmittedColumn column = screening->omitted[i];
        if ((column.why != OMIT_NEW_LEVELS && column.why != OMIT_NEW_TIMES) || column.is_rehearsed)
            continue;
        name_in_headline(column.name, "could not be compared, and was left out", verdict);
        verdict_add(verdict, GRADE_CAUTION, "Left out",
                    "%s is left out, as %s. %sIf the label does not depend on it, name it in " CODE(
                        "--drop") ".",
                    verdict_name(column.name).text, omission_text(column.why),
                    column.why == OMIT_NEW_LEVELS
                        ? "If its levels mean the same things in both, write them alike. "
                        : "");
        return;
    }
}

void check_screening(const Screening *screening, Verdict *verdict) {
    check_doubtful(screening, verdict);
    check_placeholder(screening, verdict);
}
