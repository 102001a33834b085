// Which level of a treatment is the control, by its name.
#pragma once

#include "table/table.h"

// Local. The level most like a control, other than `treated`, which may be -1. If no name tells,
// it is the first, and `is_told` is false.
int control_level(Categories levels, int treated, bool *is_told);
