// Checks in the verdicts of train and mask. All functions are local.
#pragma once

#include "judge/training.h"

// The missing rates that masks gave so many rows, beside the test table's.
void check_masks(TrainingFacts facts, int64_t masked_rows, Verdict *verdict);

// For a method that does not mask, by what the pattern masker would have hidden.
void check_lack_of_masks(TrainingFacts facts, Verdict *verdict);

// Each returns its grade. The second needs the columns.
Grade check_drift(TrainingFacts facts, Verdict *verdict);
Grade check_coverage(TrainingFacts facts, Verdict *verdict);

// Whether the model may have learned what happened on single days.
void check_days(TrainingFacts facts, Verdict *verdict);
