// The checks of the columns, which every command's verdict has. They judge what is left after
// weighting if there are weights. All functions are local.
#pragma once

#include "judge/column_shifts.h"
#include "judge/verdict.h"

// The largest shift and the largest distance that count as balanced, where chance allows no more.
double shift_limit(const ColumnShifts *columns);
double distance_limit(Gap gap);

int columns_over_limit(const ColumnShifts *columns, bool after_weighting);

// Whether any of the checks below would object to the tables as they are before weighting.
bool columns_differ(const ColumnShifts *columns);

// Each returns its own grade, and adds a check that is never worse than `worst`.
Grade check_means(const ColumnShifts *columns, Grade worst, Verdict *verdict);
Grade check_distributions(const ColumnShifts *columns, Grade worst, Verdict *verdict);
Grade check_interactions(const ColumnShifts *columns, Grade worst, Verdict *verdict);

// All three. Returns the worst of their own grades.
Grade check_columns(const ColumnShifts *columns, Grade worst, Verdict *verdict);

// One note on the tables, for a correction that leaves the columns as they were.
void note_columns(const ColumnShifts *columns, Verdict *verdict);
