// TRANSITIONAL: for commands that have no typed result yet.
#pragma once

#include "cli/commands/commands.h"

typedef Run Session;
#define session_settle run_settle
#define session_fingerprints run_fingerprints
