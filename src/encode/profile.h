// Statistics of a table's columns from one pass, the same bit for bit on any number of ranks.
#pragma once

#include "encode/cleaning.h"
#include "job/job.h"
#include "table/cells/levels.h"
#include "table/scan.h"

// Of the cells that are not missing.
typedef struct {
    int64_t count;
    double low, high, mean;
    double squares;   // about the mean; infinite when they overflow
    double rise_rate; // how often a cell is larger than the one above
    bool has_third_value, has_fraction;
} Moments;

Moments moments_pool(Moments a, Moments b);

// Declare as `SCOPED(profile_release) Profile profile = {0};`.
typedef struct {
    Moments *numbers;    // [as_numbers.count]
    LevelSet *texts;     // [as_texts.count]
    int64_t *text_cells; // [as_texts.count] those that are not missing
    int text_count;
    Sketch sketch; // of the numbers, if it was asked for
    Arena arena;
} Profile;

// Collective. Uses up a scan that has just begun. See clean_chunk for `cleanings`.
Status profile_scan(const Job *job, Scan *scan, bool wants_sketch, const Cleaning *cleanings,
                    Profile *profile);

void profile_release(Profile *profile);
