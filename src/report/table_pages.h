// The pages of kmm and mmd. Both functions are local.
#pragma once

#include "report/distributions.h"

#include <stdio.h>

// `summary` is the command's, with "settings", "warnings" and "command_line".
void page_of_kmm(FILE *out, const json_t *summary, const WeightHistogram *weights,
                 const Distributions *distributions);
void page_of_mmd(FILE *out, const json_t *summary, const Distributions *distributions);
