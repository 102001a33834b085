#pragma once

#include "judge/diagnostics.h"

// A summary's "columns", "interactions" and "support". The caller owns the results.
json_t *columns_to_json(const ColumnShifts *columns);
json_t *interactions_to_json(const ColumnShifts *columns);
json_t *support_to_json(const Support *support);
