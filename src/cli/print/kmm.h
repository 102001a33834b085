// What `kmm` tells the user.
#pragma once

#include "judge/diagnostics.h"

// Local.
Status kmm_summary_fill(const KmmPlan *plan, const KmmOutcome *outcome, const Diagnosis *diagnosis,
                        json_t *summary);

void kmm_summary_print(const json_t *summary);
