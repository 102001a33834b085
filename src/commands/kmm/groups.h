// The two groups of a table with a treatment column. Each becomes a matrix of its own, shared out
// over the ranks like a table. Functions that return a Status are collective.
#pragma once

#include "commands/kmm/options.h"
#include "commands/shared/inputs.h"
#include "estimate/outcomes.h"

enum { CONTROL, TREATED };

typedef struct {
    const char *level;
    RowRange in_table;     // this rank's part of the group, as the rows lie in the table
    double share;          // of the table, under the rows' own weights
    RowMatrix *rows;       // with the rows' own weights
    double *cells;         // of the outcomes
    double *weights;       // fitted; NULL for the group that the other is made to resemble
    double effective_rows; // under its final weights
} Group;

// Zeroed without a treatment.
typedef struct {
    const char *column;
    Estimand estimand;
    bool *is_treated; // for this rank's rows of the table
    Group of[2];
} Groups;

// The group that plays the training table. Under ate, the other is weighted too.
static inline int groups_first_weighted(const Groups *groups) {
    return groups->estimand == ESTIMAND_ATC ? TREATED : CONTROL;
}

static inline bool groups_are_both_weighted(const Groups *groups) {
    return groups->column && groups->estimand == ESTIMAND_ATE;
}

// Refuses a treatment with missing cells, or with other than two levels.
Status groups_read(const Job *job, const Table *table, const KmmArguments *study, Arena *arena,
                   Groups *groups);

// Collective. Replaces the inputs' frame of the whole table by one for each group, the one that is
// weighted first, and shares out the outcomes likewise.
Status groups_split(const Job *job, const Outcomes *all, Inputs *inputs, Groups *groups);

// Local. For ate, once each group has weights that make it resemble the other: a group stands for
// itself and for the other, in the proportion in which the table holds them.
void groups_aim_at_all_rows(Groups *groups);

// Puts the groups' weights in the order of the table, and counts their effective rows.
Status groups_merge_weights(Comm comm, Groups *groups, double *weights);
