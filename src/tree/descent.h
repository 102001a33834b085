// Gradient descent in the space of functions: each row's score, which terms add to, and the loss's
// derivatives there. The learners know the loss only through these.
#pragma once

#include "tree/rows.h"

// The whole steps into which the heaviest row's largest derivatives are cut.
enum { RESIDUAL_STEPS = 32767, CURVATURE_STEPS = 65535 };

// The functions are local, and what they give for a row depends on that row alone.
typedef struct {
    // The residual is minus the first derivative in the score, and the curvature the second.
    void (*derivatives)(int count, const float *scores, const float *labels, float *residuals,
                        float *curvatures);
    void (*values)(int count, const float *scores, const float *labels, float *losses);
    float max_residual, max_curvature; // larger ones are clipped
} Loss;

typedef struct {
    const BinnedRows *rows;
    const Loss *loss;
    Spool *scores;
    float offset_share, constant;         // a row starts from that share of its offset, plus this
    double residual_step, curvature_step; // of the fixed point in which those are summed
    // Optional, for scores that are those of one class among several: each row's ln Σ exp(score)
    // over the classes. The loss then gets a log probability, and whether the label is that class.
    Spool *log_totals;
    int class;
} Descent;

// Terms give multiples of this, so that scores below 256 are exact in float32. A score then does
// not depend on the order of its terms, and one that is taken away leaves no trace.
static inline float score_rounded(float value) {
    const float limit = 60, held = value > -limit ? (value < limit ? value : limit) : -limit;
    return (held + 0x1.8p7F) - 0x1.8p7F;
}

// scores[i] += factor × the term's value for row i of the tile.
typedef void AddTerm(const void *term, TileRows rows, float factor, float *scores);

// Collective. The scores are 0 until descent_restart.
Status descent_create(const BinnedRows *rows, const Loss *loss, Arena *arena, Descent *descent);

// Local. Sets the scores to where they start.
void descent_restart(const Descent *descent);

// Local.
void descent_add(const Descent *descent, Slots slots, AddTerm *add, const void *term, float factor);

// Collective. Σ weight × loss over the held-out rows, the same on any number of ranks. The first
// is what it would be with a term added.
double descent_loss_with(const Descent *descent, AddTerm *add, const void *term, float factor);

// The same if the scores went this share of the way to the rows' offsets.
double descent_blended_loss(const Descent *descent, float share);

static inline double descent_loss(const Descent *descent) {
    return descent_blended_loss(descent, 0);
}

// A row's weighted residual and curvature, as whole steps in the two halves of a word.
typedef int32_t GradientPair;

// Local. Fills pairs[begin..end).
void descent_pairs(const Descent *descent, const Stretch *stretch, GradientPair *pairs);

// One addition sums both halves of up to MAX_PACKED_ROWS rows.
typedef int64_t PackedSum;
enum { MAX_PACKED_ROWS = 1 << 16 };

static inline PackedSum pair_packed(GradientPair pair) {
    return (PackedSum)(pair >> 16) * ((int64_t)1 << 32) + (pair & 0xffff);
}

// In whole steps, so that the order of the rows and of the ranks cannot matter.
typedef struct {
    int64_t residual, curvature;
} GradientSum;

// Local. Adds the packed sums to the others, and clears them.
void unpack_sums(PackedSum *packed, int64_t count, GradientSum *sums);
