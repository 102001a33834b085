// The kinds of plot. Each draws its legend and its frame; titles and descriptions are markup.
#pragma once

#include "report/plots/canvas.h"

enum { MAX_HISTOGRAM_BINS = 40 };

// Bins divide the axis evenly. The test series is filled, and the others are outlines over it.
typedef struct {
    const char *description, *y_title;
    Axis x;
    int count;
    SeriesNames names;
    const double *shares[SERIES_COUNT];
    bool has_legend;
    const char *rule_label; // of a vertical line at `rule`, or NULL
    double rule;
} Histogram;

void plot_histogram(FILE *out, const Histogram *histogram);

typedef struct {
    const char *name;                                   // not yet escaped
    double values[SERIES_COUNT], spreads[SERIES_COUNT]; // NaN draws nothing
} DotRow;

// A row for each name, with a mark for each series.
typedef struct {
    const char *description;
    Axis x; // an empty one is fitted to the values and 0
    SeriesNames names;
    int count;
    const DotRow *rows;
    double rule;      // NaN for none
    bool has_figures; // the values as text too, where there is room
} DotPlot;

void plot_dots(FILE *out, const DotPlot *plot);

typedef struct {
    const char *description, *x_title;
    SeriesNames names;
    int counts[SERIES_COUNT];
    const Point *points[SERIES_COUNT];
} PointSets;

// On a logarithmic axis when the values span more than a factor of 20.
void plot_lines(FILE *out, const PointSets *lines);

// `x` and `y` are the ranges to show; points beyond them are drawn at the edge.
void plot_scatter(FILE *out, const PointSets *clouds, Axis x, Axis y);

// A mean and a spread on either side of it, for bins that divide the axis evenly.
typedef struct {
    const char *description, *y_title;
    Axis x;
    int count;
    SeriesNames names;
    const double *means[SERIES_COUNT], *spreads[SERIES_COUNT];
    double rule; // the height of a dashed line
} RangePlot;

void plot_ranges(FILE *out, const RangePlot *plot);

enum { LONGEST_PICTURE_SIDE = 48 };

typedef struct {
    int height, width;
    uint8_t colours[LONGEST_PICTURE_SIDE * LONGEST_PICTURE_SIDE][3];
} Picture;

void plot_picture(FILE *out, const Picture *picture, const char *description);
