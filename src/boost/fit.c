#include "boost/fit.h"

#include "boost/bytes.h"
#include "boost/stage.h"

#include <stdlib.h>

// A trial takes grids nearly as far as they can go, and the others only part of the way.
static const double GRIDS_DISCOUNT = 0.9;

// Of what the earlier stages gained.
static const double NEGLIGIBLE_SHARE = 0.002;

// Small trees that lead would go on for hundreds of trees, to build a smooth part from steps. So
// they pause, and grids and the network may step in. Those must gain this many times what the last
// window of trees did, since otherwise they only blur the steps.
static const double STEP_IN_GAIN = 1.2;

enum { MAX_TURNS = FAMILY_COUNT + 3 };

typedef struct {
    Family family;
    bool is_brief, steps_in;
} Turn;

static Status (*const fit_family[FAMILY_COUNT])(const Stage *) = {[SMALL_TREES] = fit_small_trees,
                                                                  [DEEP_TREES] = fit_deep_trees,
                                                                  [GRIDS] = fit_grids,
                                                                  [NETWORK] = fit_network};

// A row has its part of a tile, a score, a gradient pair and a leaf.
EnsembleBytes ensemble_fit_bytes(double rows, int ranks, int width) {
    const int columns = (int)min_i64(width, MAX_BINNED_COLUMNS);
    const double fitting = fmax(trees_bytes(columns), grids_bytes(columns)), own = rows / ranks;
    return (EnsembleBytes){.work = fmax(binned_columns_bytes(rows, width),
                                        fmax(binned_rows_bytes(own, columns), fitting)),
                           .spooled = own * ((double)binned_tile_bytes(columns) / BINNED_TILE + 9)};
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
    for (Family family = 0; family < FAMILY_COUNT; family++) {
        if (family == NETWORK && trial_gain(trial) < enough)
            continue;
        descent_restart(descent);
        state = state_at(descent_loss(descent));
        ensemble.size = (EnsembleSize){0};
        stage.key = random_subkey(key, family);
        rank_by(trial->importance, rows->columns.count, ranking);
        TRY(fit_family[family](&stage));
        trial->gains[family] = stage_gain(&state);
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

static bool state_is_sound(const StageState *state, const Ensemble *ensemble) {
    return state->step >= 0 && state->step < INT32_MAX && state->best_size >= 0 &&
           state->best_size <= (double)ensemble->size.leaves &&
           trees_are_valid(ensemble->leaves, (int64_t)state->best_size, ensemble->columns.count);
}

// Returns their number.
static int plan_turns(const Trial *trial, Turn *turns) {
    double promise[FAMILY_COUNT];
    int order[FAMILY_COUNT], count = 0;
    for (Family family = 0; family < FAMILY_COUNT; family++)
        promise[family] = trial->gains[family] * (family == GRIDS ? GRIDS_DISCOUNT : 1);
    rank_by(promise, FAMILY_COUNT, order);
    for (int k = 0; k < FAMILY_COUNT && order[0] == SMALL_TREES; k++)
        if (promise[order[k]] > 0 && order[k] != DEEP_TREES)
            turns[count++] = (Turn){order[k], .is_brief = k == 0, .steps_in = k > 0};
    for (int k = 0; k < FAMILY_COUNT && promise[order[k]] > 0; k++)
        turns[count++] = (Turn){.family = order[k]};
    return count;
}

static void take_back_grids(const Descent *descent, Ensemble *ensemble) {
    for (int64_t g = 0; g < ensemble->size.grids; g++) {
        const GridTerm grid = ensemble_grid(ensemble, g);
        descent_add(descent, all_slots(), grid_add, &grid, -1);
    }
    ensemble->size.grids = ensemble->size.cells = 0;
}

// An ensemble has room for one network, which is dropped unless its gain is more than negligible.
static Status take_turn(Stage stage, Turn turn, double trees_gain) {
    if (turn.family == NETWORK && stage.ensemble->size.networks > 0)
        return STATUS_OK;
    const double least = turn.steps_in ? STEP_IN_GAIN * trees_gain : 0;
    stage.is_brief = turn.is_brief;
    stage.negligible = fmax(stage.negligible, least);
    TRY(fit_family[turn.family](&stage));
    if (turn.family == GRIDS && stage_gain(stage.state) < least)
        take_back_grids(stage.descent, stage.ensemble);
    return STATUS_OK;
}

Status ensemble_fit(Job *job, const Descent *descent, RandomKey key, const Trial *trial,
                    Ensemble *ensemble, double *gain) {
    const BinnedRows *rows = descent->rows;
    SCOPED_ARENA(scratch);
    int ranking[MAX_BINNED_COLUMNS];
    Turn turns[MAX_TURNS];
    const int turn_count = plan_turns(trial, turns);
    StageState state = {0};
    Stage stage = {job,
                   descent,
                   ensemble,
                   .ranking = ranking,
                   .state = &state,
                   .training = ARENA_ARRAY(&scratch, float, training_size()),
                   .share = 1 / fmax(turn_count, 1)};
    TRY(comm_agree(rows->comm, arena_status(&scratch)));
    rank_by(trial->importance, rows->columns.count, ranking);
    descent_restart(descent);
    const double first_loss = descent_loss(descent);
    int64_t turn = 0;
    double trees_gain = 0;
    SCOPED_STATE(kept, job);
    TRY(job_keep_cursor(job, "boost/turn", turn_count, &turn));
    TRY(job_keep(job, "boost/pause", VALUE_DOUBLE, 1, &trees_gain));
    TRY(JOB_KEEP_STRUCT(job, "boost/stage", VALUE_DOUBLE, &state));
    TRY(job_keep(job, "boost/training", VALUE_FLOAT, training_size(), stage.training));
    TRY(job_check_state(job, "boost/stage", state_is_sound(&state, ensemble)));
    if (!ensemble_is_empty(ensemble))
        descent_add(descent, all_slots(), ensemble_add, ensemble, 1);
    for (; turn < turn_count; turn++) {
        if (state.step == 0)
            state = state_at(descent_loss(descent));
        stage.key = random_subkey(key, FAMILY_COUNT + turn);
        stage.negligible = NEGLIGIBLE_SHARE * (first_loss - state.first_loss);
        stage.is_follower = turn > 0;
        stage.done = (double)turn / turn_count;
        TRY(take_turn(stage, turns[turn], trees_gain));
        trees_gain = turns[turn].is_brief ? state.last_gain : trees_gain;
        state.step = 0;
    }
    *gain = first_loss - descent_loss(descent);
    return STATUS_OK;
}

Status ensemble_finish(Job *job, const Descent *descent, RandomKey key, Ensemble *ensemble) {
    return finish_deep_trees(
        &(Stage){.job = job, .descent = descent, .ensemble = ensemble, .key = key});
}
