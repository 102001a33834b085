// A learned kernel as the features of a solve.
#include "kmm/learned/setup.h"

#include <string.h>

int selected_features(const LearnedSetup *setup) {
    const int count = (int)setup->fit->term_count;
    return count < setup->design.term_count ? setup->design.layouts[count].first
                                            : setup->design.size;
}

// Levels join the dense part while its factor costs no more than a few passes over a solve's rows.
double room_for_levels(const KmmPlan *plan) {
    return fmin(50 * cbrt((double)plan->sample_size), MAX_DENSE_SIZE);
}

// Whole terms, among them all those whose features are mixed by a root. The levels of the large
// categories come last. Their diagonal serves, but slowly if other columns go with them.
static int choose_dense_size(const KmmPlan *plan, const LearnedSetup *setup) {
    const int64_t limit = max_i64(selected_features(setup) + LEARNED_LANDMARKS, MAX_DENSE_SIZE);
    const Design *design = &setup->design;
    int size = 1;
    for (int g = 0; g < design->term_count && size + design->layouts[g].size <= limit; g++) {
        if (g >= setup->fit->term_count && design->terms[g].kind == TERM_PRODUCT &&
            size + design->layouts[g].size > room_for_levels(plan))
            break;
        size += design->layouts[g].size;
    }
    return size;
}

Status lay_out_kernel(const Task *task, Arena *arena, LearnedSetup *setup) {
    const KernelSpec *spec = setup->kernel.spec;
    const LogisticFit *fit = setup->fit;
    if (!learned_kernel_is_valid(&setup->kernel) ||
        !(fit->term_count >= 0 && fit->term_count <= spec->term_count && fit->effective_share > 0))
        return task->job->checkpoint.path
                   ? REFUSE("%s is damaged: its kernel is out of range", task->job->checkpoint.path)
                   : FAIL("learning the kernel broke down; try --kernel gaussian");
    Tile *tile = tile_create(arena, &setup->kernel);
    TRY(design_create(arena, &setup->kernel, tile, spec->terms, spec->term_count, &setup->design));
    setup->dense_size = choose_dense_size(task->plan, setup);
    setup->start = ARENA_ARRAY(arena, double, setup->design.size);
    setup->targets = arena_alloc(arena, task->plan->shards, setup->design.size * sizeof(double));
    TRY(arena_status(arena));
    memcpy(setup->start, fit->theta,
           min_i64(selected_features(setup), MAX_SELECTED_FEATURES) * sizeof(double));
    return STATUS_OK;
}

Status keep_only_closing_terms(const Task *task, Arena *arena, LearnedSetup *setup) {
    // Copies, since a checkpoint keeps the kernel as it was learned.
    const KernelSpec *whole = setup->kernel.spec;
    KernelSpec *spec = ARENA_ARRAY(&task->outcome->arena, KernelSpec, 1);
    LogisticFit *fit = ARENA_ARRAY(arena, LogisticFit, 1);
    TRY(comm_agree(task->comm, arenas_status(arena, &task->outcome->arena)));
    *spec = *whole;
    spec->term_count = 0;
    for (int of_levels = 0; of_levels < 2; of_levels++) {
        for (const Term *term = whole->terms; term < whole->terms + whole->term_count; term++) {
            if (of_levels ? !term_is_levels(term) : term->kind == TERM_PRODUCT)
                continue;
            spec->terms[spec->term_count] = *term;
            spec->terms[spec->term_count++].evidence = 0;
        }
    }
    fit->effective_share = setup->fit->effective_share;
    setup->kernel.spec = spec;
    setup->fit = fit;
    return comm_agree(task->comm, lay_out_kernel(task, arena, setup));
}
