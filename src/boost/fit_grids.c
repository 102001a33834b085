// Backfitting of grids. A round searches the residuals for columns and then for pairs, and takes a
// Newton step on each grid that it found and on each that was there. A step stays only if the
// held-out rows gain.
#include "boost/stage.h"

#include "boost/pair_search.h"
#include "comm/sums.h"

#include <string.h>

enum {
    MAX_ROUNDS = 6,
    ROUND_GRIDS = 16,
    TRIAL_GRIDS = 8,
    MAX_FAILURES = 3,
    MAX_CELLS = BYTE_BINS * BYTE_BINS
};

// A candidate with less of the best one's evidence waits for the next round, since it may be an
// echo.
static const double MIN_SHARE_OF_BEST = 0.02;

// A round that adds less to the gain is the last.
static const double MIN_GROWTH = 0.02;

// Newton's step overshoots where the curvature is nearly 0.
static const double MAX_STEP = 3;

typedef struct {
    const Stage *stage;
    Smoother *smoother;
    Candidate *candidates;
    PackedSum *packed;
    GradientSum *sums;
    float *step;
} Fit;

double grids_bytes(int columns) {
    return smoother_bytes() + search_bytes(columns);
}

static void sum_cells(const Fit *fit, const Grid *grid) {
    const Descent *descent = fit->stage->descent;
    const int64_t cells = grid_cells(grid);
    PackedSum *packed = fit->packed;
    memset(fit->sums, 0, cells * sizeof(GradientSum));
    int packed_rows = 0;
    for (Stretch stretch = {.rows = descent->rows, .slots = fitted_slots(descent->rows)};
         stretch_next(&stretch);) {
        const uint8_t *first = column_ahead(stretch_rows(&stretch), grid->columns[0]),
                      *second = column_ahead(stretch_rows(&stretch), grid->columns[1]);
        GradientPair pairs[BINNED_TILE];
        descent_pairs(descent, &stretch, pairs);
        for (int i = stretch.begin, end = stretch.end; i < end; i++)
            packed[grid_cell_of(grid, first[i], second[i])] += pair_packed(pairs[i]);
        packed_rows += stretch.end - stretch.begin;
        if (packed_rows > MAX_PACKED_ROWS - BINNED_TILE) {
            unpack_sums(packed, cells, fit->sums);
            packed_rows = 0;
        }
    }
    unpack_sums(packed, cells, fit->sums);
    comm_share_sums(descent->rows->comm, (int64_t *)fit->sums, 2 * cells);
}

// Whether the step was kept, whole or by half. One rank solves, so that all have the same cells
// even if their CPUs differ.
static bool improve(const Fit *fit, const Grid *grid, double least_gain) {
    const Descent *descent = fit->stage->descent;
    const Comm comm = descent->rows->comm;
    const int count = grid_cells(grid);
    float *cells = fit->stage->ensemble->cells + grid->first_cell, *half_step = fit->step;
    sum_cells(fit, grid);
    if (comm.rank == 0) {
        smoother_load(fit->smoother, grid, fit->sums, cells);
        smoother_solve(fit->smoother, half_step);
        for (int k = 0; k < count; k++)
            half_step[k] =
                score_rounded((float)clip(half_step[k] - cells[k], -MAX_STEP, MAX_STEP) / 2);
    }
    comm_broadcast(comm, half_step, count * (int64_t)sizeof(float), 0);
    const GridTerm term = {grid, half_step};
    const double half = descent_loss_with(descent, grid_add, &term, 1),
                 whole = descent_loss_with(descent, grid_add, &term, 2);
    const float factor = whole < half ? 2 : 1;
    double *best = &fit->stage->state->best_loss;
    if (!(fmin(half, whole) < *best - least_gain))
        return false;
    *best = fmin(half, whole);
    descent_add(descent, all_slots(), grid_add, &term, factor);
    for (int k = 0; k < count; k++)
        cells[k] += factor * half_step[k];
    return true;
}

static Resolution resolution_for(const BinnedRows *rows) {
    return (Resolution){.of_number = rows->total_rows > 3e6   ? BYTE_BINS - 1
                                     : rows->total_rows > 3e5 ? 128
                                                              : 64,
                        .of_category = BYTE_BINS};
}

static bool has_grid(const Ensemble *ensemble, Candidate candidate) {
    for (const Grid *grid = ensemble->grids; grid < ensemble->grids + ensemble->size.grids; grid++)
        if (grid->columns[0] == candidate.columns[0] && grid->columns[1] == candidate.columns[1])
            return true;
    return false;
}

static bool add_grid(const Fit *fit, Candidate candidate) {
    Ensemble *ensemble = fit->stage->ensemble;
    Grid grid = grid_on(ensemble->columns, candidate.columns[0], candidate.columns[1],
                        resolution_for(fit->stage->descent->rows));
    grid.first_cell = (int32_t)ensemble->size.cells;
    if (ensemble->size.grids == ensemble->room.grids ||
        grid.first_cell + grid_cells(&grid) > ensemble->room.cells)
        return false;
    memset(ensemble->cells + grid.first_cell, 0, grid_cells(&grid) * sizeof(float));
    if (!improve(fit, &grid, 1))
        return false;
    ensemble->grids[ensemble->size.grids++] = grid;
    ensemble->size.cells += grid_cells(&grid);
    return true;
}

static Status add_grids(const Fit *fit, const int *ranking, double start) {
    const Stage *stage = fit->stage;
    int count;
    TRY(search_grids(stage->descent, fit->smoother, ranking, start, fit->candidates, &count));
    const Candidate *found = fit->candidates;
    int room = stage->is_trial ? TRIAL_GRIDS : ROUND_GRIDS;
    for (int c = 0, failures = 0; c < count && room > 0 && failures < MAX_FAILURES &&
                                  found[c].evidence > MIN_SHARE_OF_BEST * found->evidence;
         c++) {
        if (has_grid(stage->ensemble, found[c]))
            continue;
        const bool is_kept = add_grid(fit, found[c]);
        failures = is_kept ? 0 : failures + 1;
        room -= is_kept;
    }
    return STATUS_OK;
}

Status fit_grids(const Stage *stage) {
    const BinnedRows *rows = stage->descent->rows;
    StageState *state = stage->state;
    SCOPED_ARENA(scratch);
    const Fit fit = {stage,
                     smoother_create(stage->descent, &scratch),
                     ARENA_ARRAY(&scratch, Candidate, candidate_room(rows->columns.count)),
                     ARENA_ARRAY(&scratch, PackedSum, MAX_CELLS),
                     ARENA_ARRAY(&scratch, GradientSum, MAX_CELLS),
                     ARENA_ARRAY(&scratch, float, MAX_CELLS)};
    TRY(comm_agree(rows->comm, arena_status(&scratch)));
    while (state->step < (stage->is_trial ? 1 : MAX_ROUNDS)) {
        Random random = random_stream(stage->key, (uint64_t)state->step);
        const double before = state->best_loss, start = random_uniform(&random);
        for (int64_t g = 0; g < stage->ensemble->size.grids; g++)
            improve(&fit, &stage->ensemble->grids[g], 0);
        TRY(add_grids(&fit, NULL, start));
        TRY(add_grids(&fit, stage->ranking, start));
        const bool has_stalled =
            before - state->best_loss < fmax(MIN_GROWTH * stage_gain(state) + stage->negligible, 4);
        state->step = has_stalled ? MAX_ROUNDS : state->step + 1;
        TRY(stage_step(stage, state->step / MAX_ROUNDS));
    }
    return STATUS_OK;
}
