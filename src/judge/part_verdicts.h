// What groups and many arms add to the verdict on the weights. All functions are local.
#pragma once

#include "judge/brief.h"

// Starts zeroed, and is offered every group or arm.
typedef struct {
    int counts[GRADE_POOR + 1]; // of those that were weighed
    double rows, poor_rows;
    const Brief *worst;
    const char *worst_name;
    int unweighed, unwanted; // the second are those of the first that the target lacks
    const char *unweighed_name, *unweighed_why;
} PartTally;

void tally_weighed(PartTally *tally, const char *name, double rows, const Brief *brief);
void tally_unweighed(PartTally *tally, const char *name, const char *why, bool is_wanted);

// For a verdict on the tables as a whole.
void check_by_groups(const char *column, const PartTally *groups, Verdict *verdict);

// For the verdict on the worst arm. `target` names the rows that the arms are made to resemble.
void check_arms(const PartTally *arms, const char *target, Verdict *verdict);
