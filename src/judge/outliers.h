// Values that are far from the rest of their column. Both functions are collective.
#pragma once

#include "encode/frame.h"

// A few extreme values, or a code for missing cells such as -9999, can set a column's scale and
// squash its other values. Judged on a sample of both tables. `is_literal` is as in FeatureView.
Status warn_about_squashed_columns(const Job *job, const Frame *train_frame,
                                   const Frame *test_frame, bool is_literal);

// About a column that lies far outside the tables that a stored kernel encoder was fitted to, as it
// does after a change of units.
Status warn_about_new_rows(const Job *job, const Frame *frame, const char *path);
