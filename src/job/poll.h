// Stopping in the middle of a pass, which has nothing to resume from.
#pragma once

#include "job/job.h"

// Local. Reports progress within a pass that keeps no state. Returns STATUS_STOPPED, for the caller
// to agree on, if the listener asks to stop once the pass is under way. A job with a checkpoint
// goes on to its next step.
Status job_poll(const Job *job, double fraction);
