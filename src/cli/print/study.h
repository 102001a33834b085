// The parts of kmm's summary for outcomes, margins and a treatment.
#pragma once

#include "run/kmm.h"

// Each prints nothing if the result has none.
void print_groups(const Groups *groups);
void print_estimates(const Estimates *estimates, const Groups *groups);
void print_margins(const Margins *margins);
