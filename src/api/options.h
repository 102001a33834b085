// What the public options handle holds.
#pragma once

#include "base/option.h"
#include "encode/encoder.h"
#include "kmm/kmm.h"
#include "mmd_dist/mmd_dist.h"

struct mmd_dist_options {
    KmmOptions kmm;
    NumberList sigma;
    Scaling scale;
    int64_t seed;
    mmd_dist_progress_callback progress;
    mmd_dist_warning_callback warning;
    void *context;
};

// The settings in force, with `kmm` complete. `given` may be NULL.
mmd_dist_options api_options_in_force(const mmd_dist_options *given);
