// The checks of what was read, which every verdict gets.
#pragma once

#include "encode/encoder.h"
#include "judge/verdict.h"

// Local. It comes last, since it may add to the headline.
void check_screening(const Screening *screening, Verdict *verdict);
