// Forecasts a model's metrics in a window without its labels.
#pragma once

#include "monitor/calibration.h"
#include "monitor/metric_sums.h"

// How an outcome moves with its window's own mean forecast, as all flights do on a bad day.
typedef struct {
    double slope, centre, low, high;
} Mood;

typedef struct {
    const Scoring *scoring;
    const Profiler *profiler;
    Calibration *calibrations; // [outcome_count]
    Mood *moods;               // likewise
    bool *is_rare;             // [source_count][PROFILE_BINS] among the reference's labelled rows
    double usual_strange;      // the share of the reference's rows that have such a cell
    double dispersions[ERROR_OUTCOMES], floors[ERROR_OUTCOMES];
    MetricValues reference;
} Forecaster;

// Collective. The table has so many windows. The arena owns the arrays.
Status forecaster_fit(Job *job, const CalibrationPlan *plan, int windows, Arena *arena,
                      Forecaster *forecaster);

// What a window's rows give, before the shocks are allowed for.
typedef struct {
    MetricValues all, labelled, realised; // the first two are expected
    double leverage;                      // see calibration_leverage
    double strange;                       // the share of its rows that the reference cannot judge
} WindowOutlook;

// The cells of a broken window are not used. Nor are those of a suspect one, if they would overturn
// what the scores say.
typedef enum { CELLS_SOUND, CELLS_SUSPECT, CELLS_BROKEN } CellTrust;

// Collective. `fold` is as in CalibratedTile.
Status forecaster_look(Comm comm, const Forecaster *forecaster, const ScoredTable *window, int fold,
                       CellTrust trust, WindowOutlook *outlook);
