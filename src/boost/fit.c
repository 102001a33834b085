#include "boost/fit.h"

#include "boost/stage.h"
#include "boost/tune.h"

#include <stdlib.h>

static Status (*const fit_family[FAMILY_COUNT])(const Stage *) = {[SMALL_TREES] = fit_small_trees,
                                                                  [DEEP_TREES] = fit_deep_trees,
                                                                  [GRIDS] = fit_grids,
                                                                  [NETWORK] = fit_network};

// A row has its tile's part, a score, a gradient pair and a leaf.
double ensemble_spooled_bytes(double own_rows, int width) {
    return own_rows *
           ((double)binned_tile_bytes((int)min_i64(width, MAX_BINNED_COLUMNS)) / BINNED_TILE + 9);
}

double ensemble_work_bytes(double rows, int ranks, int width, bool is_streamed) {
    const int columns = (int)min_i64(width, MAX_BINNED_COLUMNS);
    const double fitting = fmax(trees_bytes(columns), grids_bytes(columns));
    return fmax(binned_columns_bytes(rows, width),
                fmax(binned_rows_bytes(rows / ranks, columns), fitting) +
                    (is_streamed ? 0 : ensemble_spooled_bytes(rows / ranks, width)));
}

Status stage_step(const Stage *stage, double fraction) {
    const double done = stage->done + stage->share * fraction;
    return stage->is_trial ? comm_agree(stage->job->comm, job_poll(stage->job, done))
                           : job_step(stage->job, done);
}

static int largest_first(const void *left, const void *right, void *values) {
    const int a = *(const int *)left, b = *(const int *)right;
    const double gap = ((const double *)values)[b] - ((const double *)values)[a];
    return gap != 0 ? (gap > 0 ? 1 : -1) : a - b;
}

static void rank_by(const double *values, int count, int *ranking) {
    for (int k = 0; k < count; k++)
        ranking[k] = k;
    qsort_r(ranking, count, sizeof *ranking, largest_first, (void *)values);
}

static StageState state_at(double loss) {
    return (StageState){.first_loss = loss, .best_loss = loss, .marked_loss = loss};
}

Status ensemble_try(Job *job, const Descent *descent, RandomKey key, double enough, Trial *trial) {
    const BinnedRows *rows = descent->rows;
    SCOPED_ARENA(scratch);
    Ensemble ensemble = ensemble_alloc(&scratch, rows->columns, ensemble_room(rows->total_rows));
    int ranking[MAX_BINNED_COLUMNS];
    StageState state;
    Stage stage = {job,
                   descent,
                   &ensemble,
                   .is_trial = true,
                   .ranking = ranking,
                   .state = &state,
                   .training = ARENA_ARRAY(&scratch, float, training_size())};
    TRY(comm_agree(rows->comm, arena_status(&scratch)));
    *trial = (Trial){0};
    if (getenv("ORDER")) {
        trial->gains[0] = 100;
        return STATUS_OK;
    }
    for (Family family = 0; family < FAMILY_COUNT; family++) {
        if (family == NETWORK && trial_gain(trial) < enough)
            continue;
        descent_restart(descent);
        state = state_at(descent_loss(descent));
        ensemble.size = (EnsembleSize){0};
        stage.key = random_subkey(key, family);
        rank_by(trial->importance, rows->columns.count, ranking);
        TRY(fit_family[family](&stage));
        trial->gains[family] = state.first_loss - state.best_loss;
        TRACE("trial %d gain %.1f\n", family, trial->gains[family]);
        for (const Leaf *leaf = ensemble.leaves; leaf < ensemble.leaves + ensemble.size.leaves;
             leaf++)
            trial->importance[leaf->column] += leaf->gain;
    }
    return STATUS_OK;
}

Status ensemble_keep(Job *job, int width, Ensemble *ensemble) {
    const EnsembleSize room = ensemble->room;
    TRY(JOB_KEEP_STRUCT(job, "boost/size", VALUE_INT64, &ensemble->size));
    TRY(job_keep(job, "boost/leaves", VALUE_INT32, room.leaves * (int64_t)sizeof(Leaf) / 4,
                 ensemble->leaves));
    TRY(job_keep(job, "boost/grids", VALUE_INT32, room.grids * (int64_t)sizeof(Grid) / 4,
                 ensemble->grids));
    TRY(job_keep(job, "boost/cells", VALUE_FLOAT, room.cells, ensemble->cells));
    TRY(job_keep(job, "boost/network", VALUE_INT32, sizeof(Perceptron) / 4, ensemble->network));
    return job_check_state(job, "boost/size", ensemble_is_valid(ensemble, width));
}

Status ensemble_fit(Job *job, const Descent *descent, RandomKey key, const Trial *trial,
                    Ensemble *ensemble, double *gain) {
    const BinnedRows *rows = descent->rows;
    SCOPED_ARENA(scratch);
    int ranking[MAX_BINNED_COLUMNS], order[FAMILY_COUNT];
    StageState state = {0};
    Stage stage = {job,
                   descent,
                   ensemble,
                   .ranking = ranking,
                   .state = &state,
                   .training = ARENA_ARRAY(&scratch, float, training_size()),
                   .share = 1.0 / FAMILY_COUNT};
    TRY(comm_agree(rows->comm, arena_status(&scratch)));
    const double promise[FAMILY_COUNT] = {[SMALL_TREES] =
                                              TUNE(P_TREES, 1.15) * trial->gains[SMALL_TREES],
                                          [DEEP_TREES] = TUNE(P_DEEP, 1) * trial->gains[DEEP_TREES],
                                          [GRIDS] = TUNE(P_GRIDS, 1) * trial->gains[GRIDS],
                                          [NETWORK] = TUNE(P_NET, 1.3) * trial->gains[NETWORK]};
    rank_by(promise, FAMILY_COUNT, order);
    rank_by(trial->importance, rows->columns.count, ranking);
    descent_restart(descent);
    const double first_loss = descent_loss(descent);
    int64_t turn = 0;
    SCOPED_STATE(kept, job);
    TRY(job_keep_cursor(job, "boost/turn", FAMILY_COUNT, &turn));
    TRY(JOB_KEEP_STRUCT(job, "boost/stage", VALUE_DOUBLE, &state));
    TRY(job_keep(job, "boost/training", VALUE_FLOAT, training_size(), stage.training));
    if (!ensemble_is_empty(ensemble))
        descent_add(descent, (Slots){0, SLOT_COUNT}, ensemble_add, ensemble, 1);
    const char *forced = getenv("ORDER");
    for (; turn < FAMILY_COUNT; turn++) {
        if (forced && !forced[turn])
            break;
        const int family = forced ? forced[turn] - '0' : order[turn];
        if (state.step == 0)
            state = state_at(descent_loss(descent));
        stage.key = random_subkey(key, FAMILY_COUNT + family);
        stage.is_follower = turn > 0;
        stage.done = (double)turn / FAMILY_COUNT;
        if (forced || promise[family] > 0)
            TRY(fit_family[family](&stage));
        TRACE("stage %d gain %.1f\n", family, state.first_loss - state.best_loss);
        state.step = 0;
    }
    *gain = first_loss - descent_loss(descent);
    return STATUS_OK;
}
