// What the public options handle holds.
#pragma once

#include "mmd_dist/mmd_dist.h"
#include "run/kmm.h"

struct mmd_dist_options {
    KmmArguments arguments;
    int64_t seed;
    mmd_dist_progress_callback progress;
    mmd_dist_warning_callback warning;
    void *context;
};

// The settings in force. `given` may be NULL.
mmd_dist_options api_options_in_force(const mmd_dist_options *given);
