// The statistics that scale a column, for a table whose rows have weights.
#pragma once

#include "encode/encoder.h"
#include "encode/profile.h"

// Collective. Uses up a scan of numbers that has just begun. `moments` holds the columns' plain
// moments, and gets those of the table with each row repeated as its weight says.
Status weigh_moments(const Job *job, Scan *scan, const Cleaning *cleanings,
                     const RowWeights *weights, Moments *moments);
