// Goes on from the kernel that a sample chose to all the rows. If held-out rows show that grids,
// trees or a network tell the tables apart better, they join the kernel's logistic model, and its
// log odds become an offset in the matching step.
#pragma once

#include "kmm/learned/setup.h"

// Collective. Sets setup->refinement if there is anything to gain, and then the start and the share
// of effective rows to go with it. It keeps its state in the caller's scope.
Status refine_kernel(const Task *task, Arena *arena, LearnedSetup *setup);
