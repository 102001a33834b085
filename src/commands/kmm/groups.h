// --by: the whole study again within each level of a column. Functions that return a Status are
// collective.
#pragma once

#include "commands/kmm/arms.h"
#include "commands/shared/key_column.h"
#include "commands/shared/run.h"

// What a group's team found. It is sent and saved as bytes, and its pointers are set afterwards.
typedef struct {
    int64_t is_refused; // the brief's text then says why
    int64_t ranks;
    double seconds;
    Brief brief;
    double effective_rows[MAX_ARMS];
    Estimates estimates;
    Estimate room[];
} GroupResult;

typedef struct {
    const char *name;
    const int64_t *rows;       // of each table, or of each arm
    int64_t n_train, n_test;   // under a treatment, of the controls and the rest; see side_of_arm
    const GroupResult *result; // NULL if it was not weighed
    const char *why_unweighed; // a clause
    bool is_wanted;            // the target has rows of it
} Group;

// Zeroed without --by.
typedef struct {
    KeyColumn key;
    int count, weighed_count;
    Group *of;
    int *weighed;          // [weighed_count] the groups that are large enough
    int64_t *weighed_rows; // [weighed_count]
    int estimate_room;     // in each result
    Encoder encoder;       // without the column, which is constant in a group
    double *weights;       // for this rank's rows of the training table; 0 outside those groups
} Groups;

static inline int64_t group_result_bytes(const Groups *groups) {
    return (int64_t)(sizeof(GroupResult) + groups->estimate_room * sizeof(Estimate));
}

typedef struct KmmResult KmmResult;

// Once the tables are open and the treatment is read. Reads the column, and counts the groups.
Status groups_read(const Job *job, KmmResult *result);

// Local. Adds what the groups need on one of so many ranks.
struct Workload;
void groups_add_workload(const KmmResult *result, int ranks, struct Workload *workload);

// Adds the groups, and the outcomes whose estimates are saved, to a checkpoint's fingerprints.
void groups_fingerprint(Comm comm, const KmmResult *result, json_t *fingerprints);

// Adds their time to a dry run's forecast.
Status groups_forecast(Run *run, KmmResult *result);

// For that: studies some groups for a trial, and fills their `ranks` and `seconds`.
typedef struct {
    int group, ranks;
    double seconds;
} GroupTrial;

enum { MAX_GROUP_TRIALS = 5 };
Status groups_try(const Job *job, KmmResult *result, GroupTrial *trials, int count);

// Once the clusters are settled. It keeps its state in the caller's scope, and must come before the
// study of all the rows.
Status groups_study(Job *job, KmmResult *result);

// Local. Adds their checks to the verdict on all the rows.
void groups_judge(const Groups *groups, Verdict *verdict);
