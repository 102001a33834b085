// The sections of kmm's page for outcomes and margins. Each draws nothing if the result has none.
#pragma once

#include "run/kmm.h"

#include <stdio.h>

void section_estimates(FILE *out, const Estimates *estimates, const Groups *groups);
void section_margins(FILE *out, const Margins *margins);

void tiles_of_groups(FILE *out, const Groups *groups);
