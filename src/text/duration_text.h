// Lengths of time, as seconds. A month is 30 days and a year 12 months, as in SQL's intervals.
#pragma once

#include "text/span.h"

typedef enum {
    DURATION_NONE,
    DURATION_CLOCK, // 02:03:04, which may be a time of day, or 26:03:04
    DURATION_VAGUE, // 5m or 36 months, which may be a label or another unit
    DURATION_SURE,  // -1 days +23:00:00, 3 days, 1d 2h 3m, P1DT2H
} DurationForm;

// As pandas, Python, polars, DuckDB, PostgreSQL and ISO 8601 write them.
DurationForm duration_parse(Span span, double *seconds);
