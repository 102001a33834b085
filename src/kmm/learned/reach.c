#include "kmm/learned/reach.h"

#include "base/top_items.h"

// Odds are beyond reach above this multiple of the training rows' highest.
static const double BEYOND_HIGHEST = 2;

// Odds are a pile when they stand this far above those of all but a handful of training rows, and
// one weight of that size would hold this share of the sum of all the squared weights.
static const double PILE_HEIGHT = 3, PILE_SHARE = 0.02;
enum { HANDFUL = 10 };

// In a small table every large weight would pass as a pile, and estimates need those weights.
static const double LOWEST_PILE = 10;

// Every row keeps this part, so that tables with nothing in common still have a target.
static const double MIN_PART = 0x1p-10;

static float highest_score(const Task *task, const Reach *reach) {
    const LearnedRows rows = learned_rows_of(task->train);
    float highest = -INFINITY, scores[TILE_ROWS];
    for (int64_t first = 0, count; first < rows.count; first += count) {
        count = tile_load(reach->logistic.tile, rows, first);
        design_scores(&reach->logistic, reach->raw, (int)count, scores);
        for (int i = 0; i < count; i++)
            highest =
                scores[i] > highest && row_weight(task->train, first + i) > 0 ? scores[i] : highest;
    }
    return (float)comm_max(task->comm, highest);
}

static double pile_score(const Reach *reach, LearnedRows sample, int64_t table_rows,
                         float *scores) {
    TopItems top = {.max = HANDFUL};
    for (int64_t first = 0, count; first < sample.count; first += count) {
        count = tile_load(reach->logistic.tile, sample, first);
        design_scores(&reach->logistic, reach->raw, (int)count, scores + first);
    }
    for (int i = 0; i < sample.count; i++)
        if (sample.weights[i] > 0)
            top_items_offer(&top, i, scores[i]);
    if (top.count < HANDFUL)
        return INFINITY;
    const double above_the_rest =
        fmax(top.scores[HANDFUL - 1] + log(PILE_HEIGHT), log(LOWEST_PILE));
    double squares = 0;
    for (int i = 0; i < sample.count; i++)
        squares += square(sample.weights[i] * exp(fmin(scores[i], above_the_rest)));
    return fmax(above_the_rest,
                log(PILE_SHARE * squares * (double)table_rows / (double)sample.count) / 2);
}

Status reach_find(const Task *task, const LearnedSetup *setup, Arena *arena, Reach *reach) {
    float *raw = ARENA_ARRAY(arena, float, setup->design.raw_size);
    float *scores = ARENA_ARRAY(arena, float, setup->hessian_rows.count);
    TRY(comm_agree(task->comm, arena_status(arena)));
    design_raw_coefficients(&setup->design, setup->start, raw);
    *reach = (Reach){.logistic = setup->design, .raw = raw};
    reach->logistic.term_count = (int)setup->fit->term_count;
    reach->beyond = highest_score(task, reach) + log(BEYOND_HIGHEST);
    if (task->comm.rank == 0)
        reach->piled = pile_score(reach, setup->hessian_rows, task->plan->n_train, scores);
    comm_broadcast(task->comm, &reach->piled, sizeof reach->piled, 0);
    return STATUS_OK;
}

static bool is_discrete(const KernelOutline *outline, const Term *term) {
    for (int f = 0; f < term->factor_count; f++) {
        const Variable *variable = &outline->variables[term->factors[f].variable];
        if (variable->kind != VARIABLE_CATEGORY && variable->size > 2)
            return false;
    }
    return term->kind == TERM_PRODUCT;
}

// The few training rows of a rare level are truly like its test rows, so a level makes no pile.
static void find_discrete_scores(const Reach *reach, float *scores) {
    const Design *design = &reach->logistic;
    for (int g = 0; g < design->term_count; g++)
        if (is_discrete(design->kernel->outline, &design->terms[g]))
            tile_add_scores(design->tile, &design->terms[g],
                            reach->raw + design->layouts[g].first_raw, scores);
}

void reach_parts(const Reach *reach, int count, double *parts) {
    float scores[TILE_ROWS], highest = -INFINITY;
    design_scores(&reach->logistic, reach->raw, count, scores);
    for (int i = 0; i < count; i++) {
        parts[i] = 1;
        highest = scores[i] > highest ? scores[i] : highest;
    }
    if (highest <= fmin(reach->piled, reach->beyond))
        return;
    float discrete[TILE_ROWS] = {0};
    find_discrete_scores(reach, discrete);
    for (int i = 0; i < count; i++) {
        const double excess = scores[i] - fmin(reach->piled + fmaxf(discrete[i], 0), reach->beyond);
        parts[i] = excess > 0 ? fmax(exp(-2 * excess), MIN_PART) : 1;
    }
}
