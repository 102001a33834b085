#include "kmm/learned/trimming.h"

#include "base/top_items.h"

#include <string.h>

// Odds are outside the common support above this multiple of the training rows' highest.
static const double BEYOND_HIGHEST = 2;

// Odds are outlying when they stand this far above those of all but a handful of training rows, and
// one weight of that size would hold this share of the sum of all the squared weights.
static const double OUTLIER_HEIGHT = 3, OUTLIER_SHARE = 0.02;
enum { HANDFUL = 10 };

// In a small table every large weight would pass as outlying, and estimates need those weights.
static const double LOWEST_OUTLIER = 10;

// Every row keeps this part, so that tables with nothing in common still have a target.
static const double MIN_PART = 0x1p-10;

// The log odds of rows from `first` on, whose number it returns. `known` are their table's.
static int find_scores(const Trimming *trimming, LearnedRows rows, const RowMatrix *known,
                       int64_t first, float *scores) {
    if (known) {
        const int count = (int)min_i64(TILE_ROWS, rows.count - first);
        memcpy(scores, matrix_rows(known, first, count), count * sizeof *scores);
        return count;
    }
    const int count = tile_load(trimming->logistic.tile, rows, first);
    design_scores(&trimming->logistic, trimming->raw, count, scores);
    return count;
}

static float highest_score(const Task *task, const Trimming *trimming) {
    const LearnedRows rows = learned_rows_of(task->train);
    float highest = -INFINITY, scores[TILE_ROWS];
    for (int64_t first = 0, count; first < rows.count; first += count) {
        count = find_scores(trimming, rows,
                            trimming->refinement ? &trimming->refinement->offsets[0] : NULL, first,
                            scores);
        for (int i = 0; i < count; i++)
            highest =
                scores[i] > highest && row_weight(task->train, first + i) > 0 ? scores[i] : highest;
    }
    return (float)comm_max(task->comm, highest);
}

static double outlying_score(const Trimming *trimming, LearnedRows sample, int64_t table_rows,
                             float *scores) {
    TopItems top = {.max = HANDFUL};
    for (int64_t first = 0, count; first < sample.count; first += count)
        count = find_scores(trimming, sample,
                            trimming->refinement ? &trimming->refinement->sample_offsets : NULL,
                            first, scores + first);
    for (int i = 0; i < sample.count; i++)
        if (sample.weights[i] > 0)
            top_items_offer(&top, i, scores[i]);
    if (top.count < HANDFUL)
        return INFINITY;
    const double above_the_rest =
        fmax(top.scores[HANDFUL - 1] + log(OUTLIER_HEIGHT), log(LOWEST_OUTLIER));
    double squares = 0;
    for (int i = 0; i < sample.count; i++)
        squares += square(sample.weights[i] * exp(fmin(scores[i], above_the_rest)));
    return fmax(above_the_rest,
                log(OUTLIER_SHARE * squares * (double)table_rows / (double)sample.count) / 2);
}

Status trimming_find(const Task *task, const LearnedSetup *setup, Arena *arena,
                     Trimming *trimming) {
    float *raw = ARENA_ARRAY(arena, float, setup->design.raw_size);
    float *scores = ARENA_ARRAY(arena, float, setup->hessian_rows.count);
    TRY(comm_agree(task->comm, arena_status(arena)));
    design_raw_coefficients(&setup->design, setup->start, raw);
    // By odds that remember their rows, most test rows would seem out of reach.
    const Refinement *refinement =
        setup->refinement && !setup->refinement->remembers_rows ? setup->refinement : NULL;
    *trimming = (Trimming){.logistic = setup->design,
                           .raw = refinement ? refinement->raw : raw,
                           .refinement = refinement};
    if (!refinement)
        trimming->logistic.term_count = (int)setup->fit->term_count;
    trimming->beyond = highest_score(task, trimming) + log(BEYOND_HIGHEST);
    if (task->comm.rank == 0)
        trimming->outlying =
            outlying_score(trimming, setup->hessian_rows, task->plan->n_train, scores);
    comm_broadcast(task->comm, &trimming->outlying, sizeof trimming->outlying, 0);
    return STATUS_OK;
}

static bool is_discrete(const KernelSpec *spec, const Term *term) {
    for (int f = 0; f < term->factor_count; f++) {
        const Variable *variable = &spec->variables[term->factors[f].variable];
        if (variable->kind != VARIABLE_CATEGORY && variable->size > 2)
            return false;
    }
    return term->kind == TERM_PRODUCT;
}

// The few training rows of a rare level are truly like its test rows, so a level is not outlying.
static void find_discrete_scores(const Trimming *trimming, float *scores) {
    const Design *design = &trimming->logistic;
    for (int g = 0; g < design->term_count; g++)
        if (is_discrete(design->kernel->spec, &design->terms[g]))
            tile_add_scores(design->tile, &design->terms[g],
                            trimming->raw + design->layouts[g].first_raw, scores);
}

void trimming_parts(const Trimming *trimming, int64_t first, int count, double *parts) {
    float scores[TILE_ROWS], highest = -INFINITY;
    if (trimming->refinement)
        memcpy(scores, matrix_rows(&trimming->refinement->offsets[1], first, count),
               count * sizeof *scores);
    else
        design_scores(&trimming->logistic, trimming->raw, count, scores);
    for (int i = 0; i < count; i++) {
        parts[i] = 1;
        highest = scores[i] > highest ? scores[i] : highest;
    }
    if (highest <= fmin(trimming->outlying, trimming->beyond))
        return;
    float discrete[TILE_ROWS] = {0};
    find_discrete_scores(trimming, discrete);
    for (int i = 0; i < count; i++) {
        const double excess =
            scores[i] - fmin(trimming->outlying + fmaxf(discrete[i], 0), trimming->beyond);
        parts[i] = excess > 0 ? fmax(exp(-2 * excess), MIN_PART) : 1;
    }
}
