#pragma once

#include "judge/column_shifts.h"

// A summary's "columns". The caller owns the result.
json_t *columns_to_json(const ColumnShifts *columns);
