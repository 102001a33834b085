// Settles which of the surveyed columns are features, and tells the user what was done to them.
#pragma once

#include "encode/survey.h"

// Local. Gives levels one spelling, and takes the columns that are left out from the selection.
// `arena` owns what `screening` points to.
Status screen_columns(Survey *survey, Arena *arena, Screening *screening);
