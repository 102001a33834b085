// The frame of a plot. Places are percentages of the frame and sizes are pixels, so a plot fills
// any width while its text and marks stay the same size.
#pragma once

#include "judge/series.h"
#include "report/html.h"
#include "report/plots/axis.h"

// What a plot calls each series. It leaves out one that is NULL.
typedef struct {
    const char *of[SERIES_COUNT];
} SeriesNames;

// Characters of tick labels that fit along the narrowest plot.
enum { PLOT_ROOM = 38 };

typedef struct {
    FILE *out;
    Axis x, y;
    int margin; // in pixels, or 0 for what the labels on the left need
} Canvas;

// Draws the grid and both axes. `description` is markup, for screen readers.
void canvas_begin(const Canvas *canvas, int height, const char *description);
void canvas_end(const Canvas *canvas);

static inline double canvas_x(const Canvas *canvas, double value) {
    return axis_place(&canvas->x, value);
}

static inline double canvas_y(const Canvas *canvas, double value) {
    return 100 - axis_place(&canvas->y, value);
}

typedef struct {
    double x, y;
} Point;

// Joins the points that are finite. A filled line should begin and end on the axis.
void canvas_line(const Canvas *canvas, Series series, bool is_filled, const Point *points,
                 int count);

// The rest take places, not values.
void draw_mark(FILE *out, Series series, Point place);
void draw_segment(FILE *out, const char *classes, Point from, Point to);
void draw_x_axis(FILE *out, const Axis *axis, int room, bool has_grid);

// The marks that draw_mark refers to, once in a page.
void draw_definitions(FILE *out);

typedef enum { LEGEND_MARKS, LEGEND_LINES, LEGEND_HISTOGRAMS } LegendStyle;
void draw_legend(FILE *out, SeriesNames names, LegendStyle style);
