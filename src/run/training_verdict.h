// The part of train and mask that judges their result. Both functions are collective.
#pragma once

#include "run/training.h"

// Fills training->columns. Call it before the test rows are clipped.
Status training_compare_tables(Job *job, Training *training);

// Sets the run's verdict.
void training_judge(Run *run, Training *training);
