#include "train/guard/guard.h"

#include <math.h>

// These limits were set on the synthetic, Bike Sharing and NHANES runs that
// docs/benchmarks/models.md lists under the paper's Table 1.

// A ratio of losses is blind where most of the loss is noise, and the skill lost is blind where
// there is almost none. So each has its limit.
static const double max_skill_lost = 0.06, max_loss_ratio = 2.5;

// Below both of these the ratio is ignored: dropping a shifted column may multiply a tiny loss.
static const double negligible_skill_lost = 0.01, modest_move = 0.3;

// A model that explains less than this share of the loss has no skill to measure against.
static const double min_skill = 0.01;

// Beyond one standard error of a difference of means.
static const double max_gap = 0.1;

// When matching closes all but this share of the gap, most of it was the reference's own error.
static const double max_gap_left = 1.0 / 3;

// With fewer familiar rows the reference is extrapolating, and has no better claim than matching.
static const double min_familiar_share = 0.7, max_familiar_move = 0.08;

bool guard_needs_familiar_rows(double move) {
    return move > max_familiar_move / 2;
}

double skill_lost(double worse, double better, double constant) {
    return (worse - better) / fmax(constant - better, min_skill * constant);
}

Damage guard_judge(const GuardEvidence *evidence) {
    const double matched = evidence->matched_loss, reference = evidence->reference_loss;
    const double lost = skill_lost(matched, reference, evidence->constant_loss);
    const bool ratio_counts = lost > negligible_skill_lost || fabs(evidence->moved) > modest_move;
    if (lost > max_skill_lost || (ratio_counts && matched > max_loss_ratio * reference))
        return DAMAGE_TO_LOSS;
    const double error = sqrt(1 / evidence->train_rows + 1 / evidence->test_rows);
    if (evidence->gap > max_gap + error && evidence->gap > max_gap_left * evidence->reference_gap)
        return DAMAGE_UNCLOSED_GAP;
    if (evidence->familiar_share > min_familiar_share &&
        evidence->familiar_move > max_familiar_move)
        return DAMAGE_NEEDLESS_MOVE;
    return DAMAGE_NONE;
}
