// What --dry-run reports in place of a result.
#pragma once

#include "cli/session.h"

// Collective. Call after session_settle. `phases` forecasts the work that is left, for one of
// session->planned_ranks ranks; `more_bytes` is what such a rank needs beyond `table_bytes`, its
// share of the tables.
Status dry_run_report(Session *session, double table_bytes, double more_bytes, const Phase *phases,
                      int phase_count);

void dry_run_print(const json_t *summary);
