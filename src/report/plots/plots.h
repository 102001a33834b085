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
    const char *name;                    // not yet escaped
    double value, low, high, unweighted; // NaN draws nothing
    char figures[112];                   // the same as text
    const char *doubt;                   // "caution" or "poor", or NULL
    bool is_summary;                     // of the other rows
} ForestRow;

// Estimates and their intervals on one axis.
typedef struct {
    const char *description;
    AxisKind kind;
    int count;
    const ForestRow *rows;
    double rule; // NaN for none
} ForestPlot;

void plot_forest(FILE *out, const ForestPlot *plot);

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

enum { MAX_HEAT_PIXELS = 144, MAX_HEAT_LABELS = 64 };

// A picture whose pixels are places in a palette. It is no larger than a heat map.
typedef struct {
    int height, width, shade_count;
    const uint8_t *shades, *palette;
} ShadedPicture;

void plot_shades(FILE *out, ShadedPicture picture, const char *description);

// Its text is not yet escaped. Places go from 0 at the left or the bottom to 100.
typedef struct {
    const char *title;
    int pixels, label_count;
    bool has_levels; // a label for each pixel
    bool is_turned;  // the labels, to read downwards
    double places[MAX_HEAT_LABELS];
    const char *labels[MAX_HEAT_LABELS];
} HeatAxis;

// Factors, in colours that end at `limit` and at its reciprocal.
typedef struct {
    const char *description, *key_title;
    const HeatAxis *x, *y;
    const float *logarithms; // [y->pixels][x->pixels], from the bottom; NaN is blank
    double limit;
} HeatMap;

void plot_heat_map(FILE *out, const HeatMap *map);

// Whether its figure needs the whole width of the page.
bool heat_map_is_wide(const HeatMap *map);
