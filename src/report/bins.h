// Plots of figures that were counted in a column's bins.
#pragma once

#include "judge/figures/shown_bins.h"
#include "report/plots/plots.h"

typedef struct {
    const ShownBins *bins;
    const char *description;
    Axis axis; // of the figures, and empty
    SeriesNames names;
    const double *values[SERIES_COUNT];  // [BIN_SLOTS]; NaN draws nothing
    const double *spreads[SERIES_COUNT]; // the same, or NULL
    double rule;
} BinnedPlot;

// Whether any series that has a name has a figure there.
bool plot_has_bin(const BinnedPlot *plot, int bin);

// A row for each level or value, or a mark in each interval.
void plot_bins(FILE *out, const BinnedPlot *plot);

Axis bins_axis(const ShownBins *bins);

// A cell's level or value, not escaped. `room` holds the text of a number.
const char *cell_name(const SourceColumn *source, float cell, ShortText *room);
