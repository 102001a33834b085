// What kmm is asked to estimate: the options, and the columns that they name.
#pragma once

#include "commands/shared/inputs.h"
#include "commands/shared/run.h"
#include "estimate/estimates.h"

// They fill an EstimateOptions.
extern const Option estimate_options[];

// Collective. Reads the outcomes of inputs->train, if there are any.
Status study_read_outcomes(const Job *job, const EstimateOptions *options, Names names,
                           Names categorical, Inputs *inputs, Outcomes *outcomes);

// Collective, once named clusters are read. Surveys number their clusters anew in each stratum, so
// a cluster becomes one of its stratum.
Status study_nest_clusters(const Job *job, const EstimateOptions *options, Inputs *inputs);

// Local. Before the clusters are settled, named ones are taken for pairs of rows.
StudySize study_size(const Inputs *inputs, const Outcomes *outcomes, bool names_clusters,
                     int ranks);

// Local. Adds the estimates of so many arms to a dry run's forecast, if there are outcomes.
void study_forecast(Run *run, const EstimateOptions *options, const Inputs *inputs,
                    const Outcomes *outcomes, int arms);
