// Hands what was learned from all the rows to the matching step, as an offset for each row.
#pragma once

#include "kmm/learned/setup.h"

// Collective. Sets setup->refinement from its ensemble, factor and coefficients, which it borrows,
// and the start and the share of effective rows to go with it.
Status adopt_refinement(const Task *task, Refinement found, Arena *arena, LearnedSetup *setup);

static inline const RowMatrix *task_cells(const Task *task, int side) {
    return task->plan->cells[side] ? task->plan->cells[side] : side ? task->test : task->train;
}
