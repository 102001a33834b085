// The three sets of rows that are compared. Each has its own colour, line and mark on every page.
#pragma once

typedef enum {
    SERIES_TRAIN,
    SERIES_CORRECTED, // the training rows, weighted or masked
    SERIES_TEST,
    SERIES_COUNT
} Series;
