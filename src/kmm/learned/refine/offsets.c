#include "kmm/learned/refine/offsets.h"

#include "base/exponential.h"
#include "comm/matrix.h"
#include "kmm/learned/model.h"
#include "stats/moments.h"

#include <string.h>

static Status find_offsets(const Task *task, const Design *design, int side, uint8_t *bins,
                           Refinement *refinement) {
    const TwoViews table = {side ? task->test : task->train, task_cells(task, side)};
    const int64_t rows = table.cells->rows.count;
    for (int64_t first = 0, count; first < rows; first += count) {
        count = min_i64(BINNED_TILE, rows - first);
        refined_scores(design, refinement->raw, refinement->ensemble, refinement->factor, table,
                       (RowRange){.first = first, .count = count}, bins,
                       matrix_edit_rows(&refinement->offsets[side], first, count));
        if (first % (1 << 18) == 0)
            TRY(job_poll(task->job, 1));
    }
    return STATUS_OK;
}

// True odds have a mean of 1 on the training rows, or less where the tables do not overlap.
static const double LEAST_MEAN_ODDS = 0.8;

// Of the training rows under the odds.
static void measure_odds(const Task *task, LearnedSetup *setup) {
    const RowMatrix *offsets = &setup->refinement->offsets[0];
    const float highest = (float)log(fmin(task->plan->bound, MAX_RATIO));
    enum { WEIGHTS, SQUARES, OWN_SQUARES, SUMS };
    ExactSum sums[SUMS] = {0};
    for (int64_t first = 0, count; first < offsets->rows.count; first += count) {
        count = min_i64(MATRIX_MAX_ROWS, offsets->rows.count - first);
        const float *scores = matrix_rows(offsets, first, count);
        for (int i = 0; i < count; i++) {
            const double own = row_weight(task->train, first + i),
                         weight = own * exponential((float)clip(scores[i], -60, highest));
            exact_sum_add(&sums[WEIGHTS], weight);
            const double units = fmax(row_units(task->train, first + i), 1);
            exact_sum_add(&sums[SQUARES], square(weight) / units);
            exact_sum_add(&sums[OWN_SQUARES], square(own) / units);
        }
    }
    comm_sum_exact(task->comm, sums, SUMS);
    const double n = (double)offsets->rows.total, total = exact_sum_value(&sums[WEIGHTS]);
    setup->effective_share = effective_size(total, exact_sum_value(&sums[SQUARES])) /
                             effective_size(n, exact_sum_value(&sums[OWN_SQUARES]));
    setup->refinement->log_mean_odds = log(total / n);
    setup->refinement->remembers_rows = total / n < LEAST_MEAN_ODDS;
}

Status adopt_refinement(const Task *task, Refinement found, Arena *arena, LearnedSetup *setup) {
    Refinement *refinement = ARENA_ARRAY(arena, Refinement, 1);
    uint8_t *bins = arena_alloc(arena, found.ensemble->columns.count, BINNED_TILE);
    for (int side = 0; side < 2; side++) {
        found.offsets[side] = (RowMatrix){.rows = task_cells(task, side)->rows, .width = 1};
        matrix_allocate(task->job->spool_file, &task->outcome->arena, &found.offsets[side]);
    }
    TRY(comm_agree(task->comm, arenas_status(arena, &task->outcome->arena)));
    *refinement = found;
    Design design = setup->design;
    design.term_count = found.has_kernel_terms ? design.term_count : 0;
    for (int side = 0; side < 2; side++)
        TRY(comm_agree(task->comm, find_offsets(task, &design, side, bins, refinement)));
    setup->refinement = refinement;
    task->outcome->has_rich_terms = true;
    memcpy(task->outcome->log_odds, refinement->offsets, sizeof refinement->offsets);
    measure_odds(task, setup);
    return sample_as_hessian_rows(task, &refinement->offsets[0], arena,
                                  &refinement->sample_offsets);
}
