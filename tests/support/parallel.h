// For suites that run on every rank.
#pragma once

#include "comm/comm.h"
#include "support/suite.h"

Comm world(void);

// A path in a folder that all ranks share and that is removed at the end. The text lasts for the
// next few calls.
const char *scratch_path(const char *name);
