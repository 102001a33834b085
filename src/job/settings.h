// Whether a checkpoint belongs to this job.
#pragma once

#include "store/json.h"

// Refuses, naming every key that differs or that only one side has. A key that is absent equals
// null, false, "" and [], so a new setting must have one of those where it changes nothing.
Status settings_require_same(const char *checkpoint_path, json_t *saved, json_t *current);
