#include "estimate/unseen.h"

#include "stats/fixed_sum.h"

// Rows are thinly covered below this share of the usual chance.
static const double THIN = 0.3;

// A level that has no row with the outcome counts if chance gives that less often.
static const double BY_CHANCE = 0.002;

// Past it, levels share their sums.
enum { MAX_LEVELS = 1 << 16 };

typedef struct {
    int64_t present, missing, weight; // the last in fixed steps
} LevelRows;

typedef struct {
    Comm comm;
    const Study *study;
    int arm;
    const Outcome *outcome;
    double steps; // in a unit of weight
} Rows;

static bool lacks_outcome(Rows rows, int64_t row) {
    return isnan(outcome_value(rows.outcome, outcome_cells(rows.study, rows.arm, row)));
}

// The model of the chances cannot name every level of a large category.
static Status weigh_empty_levels(Rows rows, int source, int count, double usual, int64_t *weight) {
    const Arm *arm = &rows.study->arms[rows.arm];
    SCOPED_ARENA(scratch);
    LevelRows *levels = ARENA_ARRAY(&scratch, LevelRows, count);
    TRY(comm_agree(rows.comm, arena_status(&scratch)));
    for (int64_t i = 0; i < arm->rows->rows.count; i++) {
        if (row_weight(arm->rows, i) == 0)
            continue;
        const float cell = matrix_rows(arm->frame, i, 1)[source];
        LevelRows *level = &levels[isnan(cell) ? 0 : ((int)cell + 1) % count];
        ++*(lacks_outcome(rows, i) ? &level->missing : &level->present);
        level->weight += fixed_steps(arm_weight(arm, i), rows.steps);
    }
    comm_reduce_all(rows.comm, levels, 3L * count, MPI_INT64_T, MPI_SUM);
    *weight = 0;
    for (const LevelRows *level = levels; level < levels + count; level++)
        if (level->present == 0 &&
            pow(1 - usual, (double)level->missing / design_effect_of(arm->rows)) < BY_CHANCE)
            *weight += level->weight;
    return STATUS_OK;
}

// The weight of the thinly covered rows, less what those of them that have the outcome stand for.
Status unseen_share(Comm comm, const Study *study, int a, const Outcome *outcome,
                    const float *chances, const float *lifts, double usual, double *share) {
    const Arm *arm = &study->arms[a];
    // The weights have a mean of 1, which a lift of a thinly covered row raises only so far.
    const Rows rows = {comm, study, a, outcome, fixed_scale(1024, (double)arm->rows->rows.total)};
    int64_t sums[2] = {0};
    for (int64_t i = 0; i < arm->rows->rows.count; i++) {
        const double weight = arm_weight(arm, i);
        sums[0] += fixed_steps(weight, rows.steps);
        if (chances[i] < THIN * usual)
            sums[1] += fixed_steps(weight * (lacks_outcome(rows, i) ? 1 : 1 - fmin(lifts[i], 1000)),
                                   rows.steps);
    }
    comm_reduce_all(comm, sums, 2, MPI_INT64_T, MPI_SUM);
    int64_t unseen = max_i64(sums[1], 0);
    for (int c = 0; study->encoder && c < study->encoder->source_count; c++) {
        const SourceColumn *source = &study->encoder->sources[c];
        int64_t weight = 0;
        if (source->type == COLUMN_TEXT)
            TRY(weigh_empty_levels(rows, c, (int)min_i64(level_count(source) + 1, MAX_LEVELS),
                                   usual, &weight));
        unseen = max_i64(unseen, weight);
    }
    *share = (double)unseen / (double)max_i64(sums[0], 1);
    return STATUS_OK;
}
