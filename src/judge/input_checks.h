// The checks of what was read, which every verdict gets.
#pragma once

#include "encode/encoder.h"
#include "judge/verdict.h"

// Local. Under `seeks_shift`, a column that vanished or changed all its levels is a finding too.
void check_screening(const Screening *screening, bool seeks_shift, Verdict *verdict);
