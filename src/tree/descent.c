#include "tree/descent.h"

#include <string.h>

Status descent_create(const BinnedRows *rows, const Loss *loss, Arena *arena, Descent *descent) {
    *descent = (Descent){.rows = rows,
                         .loss = loss,
                         .scores = spool_beside(rows, BINNED_TILE * sizeof(float), arena),
                         .residual_step = rows->heaviest * loss->max_residual / RESIDUAL_STEPS,
                         .curvature_step = rows->heaviest * loss->max_curvature / CURVATURE_STEPS};
    return comm_agree(rows->comm, arena_status(arena));
}

void descent_restart(const Descent *descent) {
    for (int64_t t = 0; t < descent->rows->tile_count; t++) {
        const BinnedTile *tile = spool_read(descent->rows->tiles, t, 1);
        float *scores = spool_edit(descent->scores, t, 1);
        for (int i = 0; i < BINNED_TILE; i++)
            scores[i] = score_rounded(descent->offset_share * tile->offsets[i] + descent->constant);
    }
}

void descent_add(const Descent *descent, Slots slots, AddTerm *add, const void *term,
                 float factor) {
    for (Stretch stretch = {.rows = descent->rows, .slots = slots}; stretch_next(&stretch);)
        add(term, stretch_rows(&stretch), factor, spool_edit(descent->scores, stretch.index, 1));
}

// The scores and labels of a stretch, from its beginning, as the loss takes them.
typedef struct {
    const float *scores, *labels;
    float own_scores[BINNED_TILE], own_labels[BINNED_TILE];
} LossInputs;

static void take_inputs(const Descent *descent, const Stretch *stretch, const float *scores,
                        LossInputs *inputs) {
    const int begin = stretch->begin;
    inputs->scores = scores + begin, inputs->labels = stretch->tile->labels + begin;
    if (!descent->log_totals)
        return;
    const float *totals = spool_read(descent->log_totals, stretch->index, 1);
    for (int i = begin; i < stretch->end; i++) {
        inputs->own_scores[i] = scores[i] - totals[i];
        inputs->own_labels[i] = stretch->tile->labels[i] == (float)descent->class;
    }
    inputs->scores = inputs->own_scores + begin, inputs->labels = inputs->own_labels + begin;
}

// Without a term, the factor is the share of the way to the offsets.
static double held_out_loss(const Descent *descent, AddTerm *add, const void *term, float factor) {
    const BinnedRows *rows = descent->rows;
    const float largest = 0x1p10F, scale = (float)(0x1p20 / rows->heaviest);
    int64_t steps = 0;
    for (Stretch stretch = {.rows = rows, .slots = held_out_slots(rows)}; stretch_next(&stretch);) {
        const float *weights = stretch.tile->weights + stretch.begin;
        const int count = stretch.end - stretch.begin;
        float scores[BINNED_TILE], losses[BINNED_TILE];
        memcpy(scores, spool_read(descent->scores, stretch.index, 1), sizeof scores);
        if (add)
            add(term, stretch_rows(&stretch), factor, scores);
        for (int i = stretch.begin; i < stretch.end && !add && factor != 0; i++)
            scores[i] += factor * (stretch.tile->offsets[i] - scores[i]);
        LossInputs inputs;
        take_inputs(descent, &stretch, scores, &inputs);
        descent->loss->values(count, inputs.scores, inputs.labels, losses);
        for (int i = 0; i < count; i++) {
            const float loss = (losses[i] < largest ? losses[i] : largest) * weights[i] * scale;
            steps += (int32_t)(loss + 0.5F); // NOLINT(bugprone-incorrect-roundings): not negative
        }
    }
    return (double)comm_sum_i64(rows->comm, steps) / scale;
}

double descent_loss_with(const Descent *descent, AddTerm *add, const void *term, float factor) {
    return held_out_loss(descent, add, term, factor);
}

double descent_blended_loss(const Descent *descent, float share) {
    return held_out_loss(descent, NULL, NULL, share);
}

ISA_BODY void round_pairs(int count, const float *weights, const float *residuals,
                          const float *curvatures, const float scales[2], GradientPair *pairs) {
    const float of_residual = scales[0], of_curvature = scales[1];
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float residual = residuals[i] * weights[i] * of_residual,
              curvature = curvatures[i] * weights[i] * of_curvature;
        residual = residual > -RESIDUAL_STEPS ? residual : -RESIDUAL_STEPS;
        residual = residual < RESIDUAL_STEPS ? residual : RESIDUAL_STEPS;
        curvature = curvature < CURVATURE_STEPS ? curvature : CURVATURE_STEPS;
        pairs[i] =
            (int32_t)((residual + 0x1.8p23F) - 0x1.8p23F) * 65536 + (int32_t)(curvature + 0.5F);
    }
}

ISA_VARIANTS(round_pairs,
             (int count, const float *weights, const float *residuals, const float *curvatures,
              const float scales[2], GradientPair *pairs),
             (count, weights, residuals, curvatures, scales, pairs))

void descent_pairs(const Descent *descent, const Stretch *stretch, GradientPair *pairs) {
    const float *scores = spool_read(descent->scores, stretch->index, 1);
    const int begin = stretch->begin, count = stretch->end - begin;
    const float scales[] = {(float)(1 / descent->residual_step),
                            (float)(1 / descent->curvature_step)};
    const char *next = (const char *)stretch->tile + stretch_rows(stretch).ahead;
    for (size_t line = 0; line < offsetof(BinnedTile, offsets); line += 64)
        __builtin_prefetch(next + line, 0, 2);
    float residuals[BINNED_TILE], curvatures[BINNED_TILE];
    LossInputs inputs;
    take_inputs(descent, stretch, scores, &inputs);
    descent->loss->derivatives(count, inputs.scores, inputs.labels, residuals, curvatures);
    ISA_VARIANT(descent->rows->isa, round_pairs)
    (count, stretch->tile->weights + begin, residuals, curvatures, scales, pairs + begin);
}

ISA_BODY void unpack(PackedSum *packed, int64_t count, GradientSum *sums) {
#pragma omp simd
    for (int64_t k = 0; k < count; k++) {
        sums[k].residual += packed[k] >> 32;
        sums[k].curvature += packed[k] & 0xffffffff;
        packed[k] = 0;
    }
}

ISA_VARIANTS(unpack, (PackedSum * packed, int64_t count, GradientSum *sums), (packed, count, sums))

void unpack_sums(PackedSum *packed, int64_t count, GradientSum *sums) {
    ISA_VARIANT(isa_chosen(), unpack)(packed, count, sums);
}
