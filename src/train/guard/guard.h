// Judges, without test labels, whether matching is doing damage.
//
// Matching pulls the test predictions toward the distribution of the training labels, which is
// right only if the test labels share it. Where they do not, labelled rows that resemble the test
// rows pull the other way. Either matching wins, and the validation loss rises, or the labels win,
// and the predictions for the two tables stay apart. The guard looks for both, and for
// changed predictions where the training table already covers the test rows.
#pragma once

#include <stdbool.h>

typedef struct {
    // Mean task losses on the same masked validation rows: with matching, without it, and of the
    // best prediction that ignores the features.
    double matched_loss, reference_loss, constant_loss;
    // Each model's histogram_distance between the two tables, and the rows behind them.
    double gap, reference_gap, train_rows, test_rows;
    // The share of test rows that have training rows like them, and the two models'
    // histogram_distance on those. Both are NaN when guard_needs_familiar_rows is false.
    double familiar_share, familiar_move;
    // How far matching moved the mean test prediction.
    double moved;
} GuardEvidence;

typedef enum { DAMAGE_NONE, DAMAGE_TO_LOSS, DAMAGE_UNCLOSED_GAP, DAMAGE_NEEDLESS_MOVE } Damage;

// The share of the better loss's gain over a constant that the worse loss gives up.
double skill_lost(double worse, double better, double constant);

// From the two models' histogram_distance on all test rows. Finding the familiar ones takes time.
bool guard_needs_familiar_rows(double move);

Damage guard_judge(const GuardEvidence *evidence);
