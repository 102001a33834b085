// The sections that compare the tables column by column. `corrected` names the training rows after
// their correction: "weighted", "masked", or NULL when there is none.
#pragma once

#include "judge/figures/distributions.h"
#include "report/page.h"
#include "report/plots/plots.h"

// Each column's distance, and that of the pairs that have shifted together.
void section_distances(FILE *out, const ColumnShifts *columns);

// A Love plot: each column's shift, and its shift after weighting if it has one.
void section_shifts(FILE *out, const ColumnShifts *columns);

// These two draw nothing when no cell is missing. `rates_at` gives one column of `list`.
void section_missing(FILE *out, const ColumnShifts *columns, const char *corrected);
void section_missing_rates(FILE *out, const void *list, int count,
                           DotRow (*rates_at)(const void *list, int column), SeriesNames names);

void section_distributions(FILE *out, const ColumnShifts *columns,
                           const Distributions *distributions, const char *corrected);
