// The three things that a plot compares. Each has its own colour, line and mark on every page.
#pragma once

typedef enum {
    SERIES_TRAIN,
    SERIES_CORRECTED, // the training rows, weighted or masked
    SERIES_TEST,
    SERIES_COUNT
} Series;

// What a plot calls them. It leaves out one that is NULL.
typedef struct {
    const char *of[SERIES_COUNT];
} SeriesNames;
