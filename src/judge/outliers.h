// Values that are far from the rest of their column. Both functions are collective.
#pragma once

#include "encode/frame.h"

// Collective. Of the column whose scale they affect most. A long tail matters only to a result that
// `rests_on_mmd`.
Status note_extreme_values(const Job *job, const Frame *train_frame, const Frame *test_frame,
                           bool rests_on_mmd);

// About a column that lies far outside the tables that a stored kernel encoder was fitted to, as it
// does after a change of units.
Status warn_about_new_rows(const Job *job, const Frame *frame, const char *path);
