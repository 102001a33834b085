// The sections that compare the tables column by column. `columns` is a summary's list by shift.
#pragma once

#include "report/distributions.h"
#include "report/page.h"

// A Love plot: each column's shift, and its shift after weighting if it has one.
void section_shifts(FILE *out, const json_t *columns, double limit);

// Takes `columns`, or a summary's "missing_rates". `corrected` is "weighted", "masked" or NULL.
// Draws nothing when no cell is missing.
void section_missing(FILE *out, const json_t *list, const char *corrected);

void section_distributions(FILE *out, const Distributions *distributions, const char *corrected);
