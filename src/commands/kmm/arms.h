// The arms of a table with a treatment column. Functions that return a Status are collective.
#pragma once

#include "comm/split.h"
#include "commands/kmm/options.h"
#include "commands/shared/inputs.h"
#include "judge/brief.h"

// The control comes first, and the other arms in the order of their levels.
enum { CONTROL, TREATED };

typedef struct {
    const char *level;
    int64_t rows;
    bool is_target, is_weighted; // an arm that alone is the target is not weighted

    // Once it is a matrix of its own, shared out over the ranks like a table.
    Part part;
    const Frame *frame;        // with the rows' own weights
    double share;              // of the table, under those
    const double *cells;       // of the outcomes
    double *weights;           // fitted, or NULL
    double effective_rows;     // under its final weights
    const RowMatrix *log_odds; // among three or more; see Arm
    const Brief *brief;        // of a weighted arm among three or more
} TreatmentArm;

// Zeroed without a treatment.
typedef struct {
    const char *column;
    Estimand estimand;
    int count;
    TreatmentArm of[MAX_ARMS];
    const int *codes; // the arm of each of this rank's rows of the table
    Frame table;
    Part sides[2]; // the rows of the inputs' two frames
    int shown;     // the arm that plays the training table in the diagnosis
} Treatment;

static inline bool has_many_arms(const Treatment *treatment) {
    return treatment->count > 2;
}

// Which of the inputs' frames holds an arm's rows.
static inline int side_of_arm(const Treatment *treatment, int arm) {
    return (arm != CONTROL) != (treatment->estimand == ESTIMAND_ATC);
}

// Refuses a treatment with missing cells, with one level or too many, or with an arm of one row.
Status treatment_read(const Job *job, const Table *table, const KmmArguments *study, Arena *arena,
                      Treatment *treatment);

// Replaces the inputs' frame of the whole table by one of the controls and one of all other rows.
// Two arms are then complete, but for their weights.
Status treatment_split(const Job *job, const Outcomes *all, Inputs *inputs, Treatment *treatment);

// Gives the whole table the clusters that those two frames have by now.
Status treatment_pool_clusters(Comm comm, Inputs *inputs, Treatment *treatment);

// Fills the part, frame, share and cells of an arm, which has the rows of `key` in the split.
Status treatment_take_arm(const Job *job, const Treatment *treatment, const RowSplit *split,
                          int key, const Outcomes *all, Arena *arena, Frame *frame,
                          TreatmentArm *arm);

// Local. An arm's share of the rows that the weights aim at.
double treatment_target_share(const Treatment *treatment, int arm);

// Local. An arm that is part of the target is weighed against the rest of it, and then stands for
// itself and for that rest in proportion.
void treatment_aim_at_target(const Treatment *treatment, int arm, double *weights);

// Puts the arms' weights in the order of the table, and counts their effective rows.
Status treatment_merge_weights(Comm comm, Treatment *treatment, double *weights);

// Local. The sizes of the two tables in each solve, for arms of these rows. Returns their number.
int treatment_solves(const Treatment *treatment, const int64_t *rows, int64_t sizes[][2]);
