// Plots over a row of windows. They share one margin, so that their windows line up.
#pragma once

#include "report/plots/canvas.h"

#include <stdint.h>

enum { MAX_TIME_SLOTS = 500, MAP_SHADES = 4 };

// A slot is one window, or a few that follow each other.
typedef struct {
    int count;
    const char *names[MAX_TIME_SLOTS]; // not yet escaped
    bool has_alarm[MAX_TIME_SLOTS];
} Timeline;

typedef struct {
    double line, low, high, dot; // NaN draws nothing
    bool is_marked;              // its dot
} TimePoint;

// A stepped line in a band, with dots, and a dashed rule unless that is NaN.
void plot_timeline(FILE *out, const Timeline *timeline, const TimePoint *points, double rule,
                   const char *description);

// From 0 to MAP_SHADES, which is an alarm.
typedef struct {
    const char *name; // not yet escaped
    uint8_t shades[MAX_TIME_SLOTS];
} MapRow;

void plot_time_map(FILE *out, const Timeline *timeline, const MapRow *rows, int count,
                   const char *description);

typedef enum { KEY_OF_METRICS, KEY_OF_MAP } TimeKey;
void draw_time_key(FILE *out, TimeKey key);
