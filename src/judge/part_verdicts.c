#include "judge/part_verdicts.h"

#include <stdio.h>
#include <string.h>

// A few poor groups among many leave the rest of the result sound.
static const double MOST_ROWS = 0.5;

void tally_weighed(PartTally *tally, const char *name, double rows, const Brief *brief) {
    tally->counts[brief->grade]++;
    tally->rows += rows;
    tally->poor_rows += brief->grade == GRADE_POOR ? rows : 0;
    if (!tally->worst || brief_is_worse(brief, tally->worst))
        tally->worst = brief, tally->worst_name = name;
}

void tally_unweighed(PartTally *tally, const char *name, const char *why, bool is_wanted) {
    const bool is_first = tally->unweighed == (is_wanted ? tally->unwanted : 0);
    if (is_first)
        tally->unweighed_name = name, tally->unweighed_why = why;
    tally->unweighed++;
    tally->unwanted += !is_wanted;
}

typedef struct {
    char text[160];
} Counted;

// "9 good, 2 with a caution and 1 poor"
static Counted count_grades(const PartTally *tally) {
    static const char *const words[] = {
        [GRADE_GOOD] = "good", [GRADE_CAUTION] = "with a caution", [GRADE_POOR] = "poor"};
    Counted counted = {""};
    for (Grade grade = GRADE_GOOD; grade <= GRADE_POOR; grade++) {
        const size_t length = strlen(counted.text);
        const bool is_last = grade == GRADE_POOR || tally->counts[GRADE_POOR] == 0;
        if (tally->counts[grade] > 0)
            snprintf(counted.text + length, sizeof counted.text - length, "%s%s %s",
                     length == 0 ? ""
                     : is_last   ? " and "
                                 : ", ",
                     text_count(tally->counts[grade]).text, words[grade]);
    }
    return counted;
}

static Grade check_weighed(const char *column, const PartTally *groups, Verdict *verdict) {
    if (!groups->worst)
        return GRADE_GOOD;
    BriefLine line = {0};
    char worst[LONGEST_FINDING] = "";
    if (brief_next(groups->worst, &line) && line.grade > GRADE_GOOD)
        snprintf(worst, sizeof worst, " The worst is %s. %s: %.500s",
                 verdict_name(groups->worst_name).text, line.title, line.text);
    const Grade grade =
        grade_capped((Grade)groups->worst->grade,
                     groups->poor_rows > MOST_ROWS * groups->rows ? GRADE_POOR : GRADE_CAUTION);
    return verdict_add(verdict, grade, "Groups", "The verdicts within the groups of %s: %s.%s",
                       verdict_name(column).text, count_grades(groups).text, worst);
}

void check_by_groups(const char *column, const PartTally *groups, Verdict *verdict) {
    const Grade of_whole = verdict->grade, of_weighed = check_weighed(column, groups, verdict);
    char others[64] = "";
    if (groups->unweighed > 1)
        snprintf(others, sizeof others, " Nor could %s more be weighed.",
                 text_count(groups->unweighed - 1).text);
    const bool matters = groups->unweighed > groups->unwanted || !groups->worst;
    if (groups->unweighed > 0)
        verdict_add(verdict, matters ? GRADE_CAUTION : GRADE_NOTE, "Groups left out",
                    "%s has no weights or estimates of its own: %.400s.%s",
                    verdict_name(groups->unweighed_name).text, groups->unweighed_why, others);
    if (verdict->grade == of_whole)
        return;
    verdict->headline =
        of_weighed == GRADE_POOR ? "Do not rely on the groups’ weights."
        : of_weighed == GRADE_CAUTION
            ? "The weights suit the rows as a whole, but some groups call for care."
            : "The weights suit the rows as a whole, but some groups could not be weighed.";
}

void check_arms(const PartTally *arms, const char *target, Verdict *verdict) {
    verdict_add(
        verdict, GRADE_NOTE, "The arms",
        "Each weighted arm is checked against %s: %s. The checks above are of the least balanced: "
        "the training rows are the arm %s, and the test rows are %s. A difference is an effect "
        "only "
        "if the columns hold everything that bears on both the treatment and the outcome, and "
        "nothing that the treatment changed.",
        target, count_grades(arms).text, verdict_name(arms->worst_name).text, target);
    verdict->headline = verdict->grade == GRADE_POOR ? "Do not rely on these weights."
                        : verdict->grade == GRADE_GOOD
                            ? "The weights make the arms alike."
                            : "The weights bring the arms closer, but use them with care.";
}
