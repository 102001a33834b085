// What train --method auto notices about columns that the user said nothing of.
#pragma once

#include "run/training.h"

// Collective. Adds to --categorical the columns of whole numbers that act as codes, and counts them
// in training->codes. The tables must then be encoded again.
Status hints_take_codes(const Job *job, Training *training);

// Collective. Names --log-target for a positive target with a long tail.
void hints_note_skew(const Job *job, const TrainingData *data);
