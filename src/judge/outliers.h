// A few extreme values can set a column's scale, and squash its other values until the kernel
// cannot see a shift in them.
#pragma once

#include "encode/encoder.h"

// Collective. Warns about the most squashed column, judged on a sample of both tables.
Status warn_about_squashed_columns(const Job *job, const Encoder *encoder, const RowMatrix *train,
                                   const RowMatrix *test);
