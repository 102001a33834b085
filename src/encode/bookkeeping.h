// Columns that say which row or table this is, or when it was written, and measure nothing. They
// would tell the tables apart at once, and no weights or model could use them.
#pragma once

#include "encode/survey.h"

// Local. Whether a category has nearly as many levels as cells, or very many and the name of an id.
bool levels_are_ids(const Survey *survey, const Selected *source);

// Local. Why the column is left out, or NOT_OMITTED.
Omission find_omission(const Survey *survey, const Selected *source);

// Local.
Repetition find_repetition(const Survey *survey, const Selected *source);

// Local. Whether the tables' samples hold many whole numbers, which interleave but are not shared.
bool numbers_are_dealt_out(const Survey *survey, const Selected *source);

// Local. The share of the training rows that differ from the one value of the test rows, if they
// have but one and chance does not explain that; otherwise 0.
double find_placeholder(const Survey *survey, const Selected *source);
