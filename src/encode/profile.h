// Statistics of a table's columns from one pass, the same bit for bit on any number of ranks.
#pragma once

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

enum { PROFILE_MAX_SAMPLE_ROWS = 1024, EXTREME_COUNT = 16 };

// The cells at each end of a column, falling, and then −∞ if it has fewer.
typedef struct {
    double highest[EXTREME_COUNT], minus_lowest[EXTREME_COUNT];
} Extremes;

// Declare as `SCOPED(profile_release) Profile profile = {0};`.
typedef struct {
    Moments *numbers;    // [as_numbers.count]
    LevelSet *texts;     // [as_texts.count]
    int64_t *text_cells; // [as_texts.count] those that are not missing
    int text_count;
    int64_t rows;
    // Only under `seeks_wild_values`.
    Extremes *extremes; // [as_numbers.count]
    int sample_rows;    // spread evenly over the table
    double *sample;     // [as_numbers.count][sample_rows]; NaN is missing
    Arena arena;
} Profile;

// Collective. Uses up a scan that has just begun.
Status profile_scan(const Job *job, Scan *scan, bool seeks_wild_values, Profile *profile);

void profile_release(Profile *profile);
