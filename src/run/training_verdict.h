// The part of train and mask that judges their result. Functions are collective unless they say
// otherwise.
#pragma once

#include "run/training.h"

// Fills training->columns. Call it before the test rows are clipped.
Status training_compare_tables(Job *job, Training *training);

// Sets the run's verdict.
void training_judge(Run *run, Training *training);

// Local. What that needs on a rank.
double training_judge_bytes(const Training *training, Comm comm, bool is_weighted);
